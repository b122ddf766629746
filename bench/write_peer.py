"""Write a delimited dump as a sorted, ZSTD-compressed table with another tool.

The only argument is the job, as JSON. The last line of output is the reply.
Each peer is given the types, so that it infers nothing, and its clock starts only
once its library is loaded and its session is up.
"""

import gzip
import importlib
import json
import math
import os
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Job:
    peer: str
    input: str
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


def write_duckdb(job: Job) -> Reply:
    duckdb = load("duckdb")
    db = duckdb.connect(config={"threads": job.threads, "temp_directory": job.scratch})
    db.execute("SET enable_progress_bar = false")
    columns = ", ".join(quoted(name, "'") + ": " + quoted(kind, "'") for name, kind in job.columns)
    order = ", ".join(quoted(name, '"') for name in job.order)
    source, delimiter = quoted(job.input, "'"), quoted(job.delimiter(), "'")
    target = quoted(os.path.join(job.output, "part.parquet"), "'")
    os.mkdir(job.output)
    start = time.perf_counter()
    db.execute(
        f"COPY (FROM read_csv({source}, header = true, auto_detect = false,"
        f" delim = {delimiter}, quote = '\"', escape = '\"', columns = {{{columns}}})"
        f" ORDER BY {order}) TO {target} (FORMAT parquet, COMPRESSION zstd)"
    )
    elapsed = time.perf_counter() - start
    return {"seconds": elapsed, "versions": {"DuckDB": duckdb.__version__}}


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


def write_pyarrow(job: Job) -> Reply:
    # It holds the table twice, each about the size of the text and a half.
    if 3 * job.text_bytes > job.memory:
        return {"not_run": "it sorts in memory, and the dump is too large"}
    pa, csv, orc = load("pyarrow"), load("pyarrow.csv"), load("pyarrow.orc")
    pa.set_cpu_count(job.threads)
    names = [name for name, _ in job.columns]
    types = {name: arrow_type(pa, kind) for name, kind in job.columns}
    parsing = csv.ParseOptions(delimiter=job.delimiter())
    os.mkdir(job.output)
    start = time.perf_counter()
    table = csv.read_csv(
        job.input,
        read_options=csv.ReadOptions(column_names=names, skip_rows=1),
        parse_options=parsing,
        convert_options=csv.ConvertOptions(column_types=types, null_values=[""], strings_can_be_null=True),
    )
    table = table.sort_by([(name, "ascending") for name in job.order])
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
        "spark.local.dir": job.scratch,
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
    }
    session = builder.config(map=settings).getOrCreate()
    schema = ", ".join(f"{quoted(name, '`')} {kind}" for name, kind in job.columns)
    order = [quoted(name, "`") for name in job.order]
    # A file for each core, and more if each would get over 4 GiB of text.
    files = job.threads * math.ceil(job.text_bytes / job.threads / (4 << 30))
    delimiter = job.delimiter()
    start = time.perf_counter()
    rows = session.read.csv(job.input, schema, sep=delimiter, header=True, escape='"')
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


WRITERS: dict[str, Callable[[Job], Reply]] = {
    "duckdb": write_duckdb,
    "pyarrow": write_pyarrow,
    "spark": write_spark,
}


def main() -> None:
    job = Job(**json.loads(sys.argv[1]))
    try:
        reply = WRITERS[job.peer](job)
    except ModuleNotFoundError:
        reply = {"not_run": "not installed"}
    print(json.dumps(reply))


if __name__ == "__main__":
    main()
