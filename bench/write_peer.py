"""Write a dump as a sorted, ZSTD-compressed table with another tool, or convert it to an input.

The only argument is the job, as JSON. The last line of output is the reply.
Each peer is given the types, so that it infers nothing, and its clock starts only
once its library is loaded and its session is up.
"""

import glob
import gzip
import importlib
import json
import math
import os
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any


@dataclass(frozen=True)
class Job:
    task: str
    options: str
    input: str
    format: str
    output: str
    scratch: str
    columns: list[tuple[str, str]]
    order: list[str]
    bloom: list[str]
    text_bytes: int
    threads: int
    memory: int

    def delimiter(self) -> str:
        opener = gzip.open if self.input.endswith(".gz") else open
        with opener(self.input, "rb") as file:
            header = file.readline().decode(errors="replace")
        return max(",;|\t", key=header.count)


Reply = dict[str, object]


def load(module: str) -> Any:
    return importlib.import_module(module)


def quoted(text: str, quote: str) -> str:
    return quote + text.replace(quote, quote * 2) + quote


def duckdb_source(job: Job) -> str:
    source = quoted(job.input, "'")
    columns = ", ".join(quoted(name, "'") + ": " + quoted(kind, "'") for name, kind in job.columns)
    if job.format == "parquet":
        return f"read_parquet({source})"
    if job.format == "jsonl":
        return f"read_json({source}, format = 'newline_delimited', columns = {{{columns}}})"
    delimiter = quoted(job.delimiter(), "'")
    return (
        f"read_csv({source}, header = true, auto_detect = false,"
        f" delim = {delimiter}, quote = '\"', escape = '\"', columns = {{{columns}}})"
    )


def connect_duckdb(job: Job) -> Any:
    db = load("duckdb").connect(config={"threads": job.threads, "temp_directory": job.scratch})
    db.execute("SET enable_progress_bar = false")
    return db


def copy_to_parquet(db: Any, query: str, path: str, options: str) -> Reply:
    target = quoted(path, "'")
    start = time.perf_counter()
    db.execute(f"COPY ({query}) TO {target} (FORMAT parquet{options})")
    elapsed = time.perf_counter() - start
    return {"seconds": elapsed, "versions": {"DuckDB": load("duckdb").__version__}}


def write_duckdb_table(db: Any, job: Job, query: str) -> Reply:
    os.mkdir(job.output)
    path = os.path.join(job.output, "part.parquet")
    return copy_to_parquet(db, query, path, ", COMPRESSION zstd" + job.options)


def write_duckdb(job: Job) -> Reply:
    if job.format == "orc":
        return {"not_run": "it reads no ORC"}
    order = ", ".join(quoted(name, '"') for name in job.order)
    return write_duckdb_table(connect_duckdb(job), job, f"FROM {duckdb_source(job)} ORDER BY {order}")


def copy_table(job: Job) -> Reply:
    """Have DuckDB write the rows of a folder of ORC files, in the order that they have there."""
    paths = sorted(glob.glob(os.path.join(glob.escape(job.input), "*.orc")))
    db = connect_duckdb(job)
    db.register("files", load("pyarrow").concat_tables(map(load("pyarrow.orc").read_table, paths)))
    # Times come in nanoseconds, which DuckDB would not choose for itself.
    columns = ", ".join(f"{quoted(name, '"')}::{kind} AS {quoted(name, '"')}" for name, kind in job.columns)
    db.execute(f"CREATE TABLE copied AS SELECT {columns} FROM files")
    return write_duckdb_table(db, job, "FROM copied")


def convert_to_parquet(job: Job) -> Reply:
    return copy_to_parquet(connect_duckdb(job), f"FROM {duckdb_source(job)}", job.output, "")


def convert_to_orc(job: Job) -> Reply:
    pa = load("pyarrow")
    # pyarrow would compress nothing. Snappy is what the Parquet input has.
    with load("pyarrow.orc").ORCWriter(job.output, compression="snappy") as writer:
        for batch in load("pyarrow.csv").open_csv(job.input, **arrow_csv_options(job)):
            writer.write(pa.Table.from_batches([batch]))
    return {"versions": {"pyarrow": pa.__version__}}


def arrow_type(pa: Any, kind: str) -> Any:
    if kind.startswith("decimal("):
        return pa.decimal128(*map(int, kind[len("decimal(") : -1].split(",")))
    aliases = {
        "boolean": "bool",
        "tinyint": "int8",
        "smallint": "int16",
        "int": "int32",
        "bigint": "int64",
        "date": "date32",
        "timestamp": "timestamp[ns]",
    }
    return pa.type_for_alias(aliases.get(kind, kind))


def arrow_schema(job: Job) -> Any:
    pa = load("pyarrow")
    return pa.schema([(name, arrow_type(pa, kind)) for name, kind in job.columns])


def arrow_csv_options(job: Job) -> dict[str, Any]:
    csv, schema = load("pyarrow.csv"), arrow_schema(job)
    converting = csv.ConvertOptions(column_types=schema, null_values=[""], strings_can_be_null=True)
    return {
        "read_options": csv.ReadOptions(column_names=schema.names, skip_rows=1),
        "parse_options": csv.ParseOptions(delimiter=job.delimiter()),
        "convert_options": converting,
    }


def arrow_reader(job: Job) -> Callable[[str], Any]:
    if job.format in ("parquet", "orc"):
        return partial(load("pyarrow." + job.format).read_table)
    if job.format == "jsonl":
        module = load("pyarrow.json")
        parsing = module.ParseOptions(explicit_schema=arrow_schema(job))
        return partial(module.read_json, parse_options=parsing)
    return partial(load("pyarrow.csv").read_csv, **arrow_csv_options(job))


def write_pyarrow(job: Job) -> Reply:
    # It holds the table twice, each about the size of the text and a half.
    if 3 * job.text_bytes > job.memory:
        return {"not_run": "it sorts in memory, and the dump is too large"}
    pa, orc, read = load("pyarrow"), load("pyarrow.orc"), arrow_reader(job)
    pa.set_cpu_count(job.threads)
    names = [name for name, _ in job.columns]
    os.mkdir(job.output)
    start = time.perf_counter()
    table = read(job.input).sort_by([(name, "ascending") for name in job.order])
    orc.write_table(
        table,
        os.path.join(job.output, "part.orc"),
        compression="zstd",
        dictionary_key_size_threshold=0.8,
        bloom_filter_columns=[names.index(name) + 1 for name in job.bloom] or None,
        bloom_filter_fpp=0.01,
    )
    elapsed = time.perf_counter() - start
    return {"seconds": elapsed, "versions": {"pyarrow": pa.__version__}}


def write_spark(job: Job) -> Reply:
    builder = load("pyspark.sql").SparkSession.builder.master(f"local[{job.threads}]")
    settings = {
        "spark.driver.memory": f"{job.memory // 2 >> 20}m",
        "spark.driver.host": "127.0.0.1",
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.driver.extraJavaOptions": "-Duser.timezone=UTC -XX:+UseParallelGC",
        "spark.sql.session.timeZone": "UTC",
        "spark.sql.parquet.inferTimestampNTZ.enabled": "false",
        "spark.local.dir": job.scratch,
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
    }
    session = builder.config(map=settings).getOrCreate()
    schema = ", ".join(f"{quoted(name, '`')} {kind}" for name, kind in job.columns)
    order = [quoted(name, "`") for name in job.order]
    # A file for each core, and more if each would get over 4 GiB of text.
    files = job.threads * math.ceil(job.text_bytes / job.threads / (4 << 30))
    if job.format in ("parquet", "orc"):
        reader = session.read.format(job.format)
    elif job.format == "jsonl":
        reader = session.read.format("json").schema(schema)
    else:
        reader = session.read.format("csv").schema(schema)
        reader.options(sep=job.delimiter(), header=True, escape='"')
    start = time.perf_counter()
    rows = reader.load(job.input)
    writer = rows.repartitionByRange(files, order[0]).sortWithinPartitions(*order).write
    writer.option("orc.bloom.filter.columns", ",".join(job.bloom))
    writer.orc(job.output, compression="zstd")
    elapsed = time.perf_counter() - start

    context = session.sparkContext
    java = context._jvm.System.getProperty("java.version")
    versions = {"Spark": f"{session.version} on Java {java}"}
    # The JVM's CPU time and memory are counted only if it is waited for.
    jvm = context._gateway.proc
    session.stop()
    jvm.stdin.close()
    jvm.wait()
    return {"seconds": elapsed, "versions": versions}


TASKS: dict[str, Callable[[Job], Reply]] = {
    "duckdb": write_duckdb,
    "pyarrow": write_pyarrow,
    "spark": write_spark,
    "copy-table": copy_table,
    "convert-to-parquet": convert_to_parquet,
    "convert-to-orc": convert_to_orc,
}


def main() -> None:
    job = Job(**json.loads(sys.argv[1]))
    try:
        reply = TASKS[job.task](job)
    except ModuleNotFoundError:
        reply = {"not_run": "not installed"}
    print(json.dumps(reply))


if __name__ == "__main__":
    main()
