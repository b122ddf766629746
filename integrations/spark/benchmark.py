"""Times rewrite.py on a local cluster against one process, an empty job and, if asked, tuned Spark.

Run it from a checkout, with a Python that has pyspark. All contenders get the same cores and the same
order and filters, and their runs alternate. Times include start-up. It prints them as JSON, and exits
1 if the Spark driver, less the empty job, takes more than 1.5 times as long as the single process.
"""

from __future__ import annotations

import argparse
import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
ORDER, BLOOM = ["msisdn", "session_id", "seq_no"], ["msisdn", "imsi", "imei"]
EMPTY_JOB = """
from pyspark import SparkContext
with SparkContext() as context:
    context.parallelize(range({cores}), {cores}).map(abs).collect()
"""


def run(*command: object) -> str:
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True)
    if done.returncode:
        sys.exit(f"{command[0]} failed:\n{done.stdout}{done.stderr[-5000:]}")
    return done.stdout


def tuned_spark_job(binary: Path, dump: Path, table: Path, cores: int) -> str:
    """Returns the argument of the harness's peer script, with the types that orcsmith finds."""
    sample = dump.with_name("sample.csv")
    sample.write_text(run(binary, "gen", "--rows", 100_000))
    fields = json.loads(run(binary, "plan", sample, "--key", ORDER[0], "--json"))["schema"]["fields"]
    job = {"peer": "spark", "input": str(dump), "output": str(table), "scratch": str(dump.parent)}
    memory = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES") // 2
    sizes = {"text_bytes": dump.stat().st_size, "threads": cores, "memory": memory}
    columns = [[field["name"], field["type"]] for field in fields]
    return json.dumps({**job, **sizes, "columns": columns, "order": ORDER, "bloom": BLOOM})


def contenders(binary: Path, dump: Path, table: Path, cores: int, tuned: bool) -> dict[str, list[object]]:
    empty = dump.with_name("empty.py")
    empty.write_text(EMPTY_JOB.format(cores=cores))
    flags = [dump, "--to", table, "--key", ORDER[0], "--sort", ",".join(ORDER), "--bloom", ",".join(BLOOM)]
    submit = [
        "spark-submit",
        "--master",
        f"local-cluster[{cores},1,1024]",
        "--conf",
        "spark.ui.enabled=false",
    ]
    commands: dict[str, list[object]] = {
        "single": [binary, "rewrite", *flags, "--threads", cores],
        "driver": [*submit, HERE / "rewrite.py", *flags],
        "empty_job": [*submit, empty],
    }
    if tuned:
        job = tuned_spark_job(binary, dump, table, cores)
        commands["tuned_spark"] = [sys.executable, ROOT / "bench/write_peer.py", job]
    return commands


def measure(folder: Path, rows: int, runs: int, cores: int, tuned: bool) -> dict[str, object]:
    binary, dump, table = folder / "orcsmith", folder / "cdr.csv", folder / "table"
    if built := os.environ.get("ORCSMITH_BIN"):
        shutil.copy(built, binary)
    else:
        run("go", "build", "-C", ROOT, "-o", binary, "./cmd/orcsmith")
    os.environ.update(ORCSMITH_BIN=str(binary), ORCSMITH_CACHE_DIR=str(folder / "cache"))
    with dump.open("wb") as output:
        subprocess.run([binary, "gen", "--rows", str(rows)], stdout=output, check=True)
    commands = contenders(binary, dump, table, cores, tuned)
    times: dict[str, list[float]] = {name: [] for name in commands}
    sizes = {}
    for name, command in [*commands.items()] * runs:
        start = time.perf_counter()
        run(*command)
        times[name].append(round(time.perf_counter() - start, 2))
        print(f"{name}: {times[name][-1]} s", file=sys.stderr)
        if name != "empty_job":
            if (written := int(run(binary, "query", table, "--count"))) != rows:
                sys.exit(f"{name} wrote {written} of {rows} rows")
            sizes[name] = sum(file.stat().st_size for file in table.glob("*.orc"))
            shutil.rmtree(table)
    median = {name: statistics.median(seconds) for name, seconds in times.items()}
    working = median["driver"] - median["empty_job"]
    return {
        "rows": rows,
        "cores": cores,
        "input_bytes": dump.stat().st_size,
        "seconds": times,
        "median_seconds": median,
        "orc_bytes": sizes,
        "driver_less_empty_job_over_single": round(working / median["single"], 3),
        "tuned_spark_over_driver": round(median["tuned_spark"] / median["driver"], 3) if tuned else None,
        "input_mb_per_core_second": round(dump.stat().st_size / 1e6 / cores / working, 1)
        if working > 0
        else None,
        "within_target": working <= 1.5 * median["single"],
    }


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=20_000_000)
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--cores", type=int, default=2)
    parser.add_argument("--tuned-spark", action="store_true", help="time Spark's own sort and writer too")
    parser.add_argument("--dir", help="a folder with about 400 bytes free for each row")
    args = parser.parse_args()
    os.environ["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    os.environ.update(SPARK_LOCAL_IP="127.0.0.1", PYSPARK_PYTHON=sys.executable)
    with tempfile.TemporaryDirectory(dir=args.dir) as folder:
        result = measure(Path(folder).resolve(), args.rows, args.runs, args.cores, args.tuned_spark)
    print(json.dumps(result, indent=2))
    return 0 if result["within_target"] else 1


if __name__ == "__main__":
    sys.exit(main())
