"""Times DuckDB on a table, through this package, against DuckDB on its own Parquet of the same rows.

Run it from a checkout, with a Python that has DuckDB and pyarrow. The contenders share one connection and
take turns, after one run each to warm up. Their results must be equal. It prints median times, and their
ratios to those of the faster Parquet. It exits 1 if, with the default options, a group-by takes more than
1.5 times as long as on that Parquet, or a lookup is not faster.

The column "arrow" is DuckDB on Arrow that is already in memory: what it costs to read no file at all.
"""

from __future__ import annotations

import argparse
import os
import random
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import duckdb

import orcsmith

ORDER = "msisdn,session_id,seq_no"
# Each reads three columns.
GROUP_BYS = {
    "one number, two sums": "SELECT qci, sum(bytes_up), sum(bytes_down) FROM {} GROUP BY ALL",
    "the key, two sums": "SELECT msisdn, sum(bytes_up), sum(bytes_down) FROM {} GROUP BY 1"
    " ORDER BY 3 DESC, 1 LIMIT 10",
    "one text, two sums": "SELECT plan, sum(bytes_up), sum(bytes_down) FROM {} GROUP BY ALL",
    "two texts, one sum": "SELECT region, radio, sum(bytes_down) FROM {} GROUP BY ALL",
    "three texts": "SELECT region, radio, service, count(*) FROM {} GROUP BY ALL",
}
LOOKUPS = {
    "lookup, all columns": "SELECT * FROM {} WHERE msisdn = {}",
    "lookup, three columns": "SELECT event_time, duration, cell_id FROM {} WHERE msisdn = {}",
}
PARQUETS = ["parquet", "sorted_parquet"]
OURS = ["orcsmith", "dictionaries"]
GROUP_BY_TARGET = 1.5


def prepare(binary: str, folder: Path, rows: int, days: int) -> None:
    """Writes the table and both Parquet files, unless an earlier run has."""
    done = folder / "done"
    if done.exists():
        return
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder) as scratch:
        dumps = [f"{scratch}/{day:03}.csv" for day in range(days)]
        for day, dump in enumerate(dumps):
            with open(dump, "wb") as out:
                subprocess.run(
                    [binary, "gen", f"--rows={rows // days}", f"--day={day}"], stdout=out, check=True
                )
        layout = ["--key=msisdn", f"--sort={ORDER}", "--partition-by=day(event_time)", "--overwrite"]
        subprocess.run(
            [binary, "-q", "rewrite", *dumps, "--to", folder / "table", *layout],
            stdout=sys.stderr,
            check=True,
        )
        connection = duckdb.connect(config={"temp_directory": scratch})
        connection.register("ours", orcsmith.dataset(folder / "table"))
        # With the table's types, so that the results can be equal.
        types = {name: of for name, of, *_ in connection.sql("DESCRIBE ours").fetchall() if name != "day"}
        dump_rows = connection.read_csv(f"{scratch}/*.csv", dtype=types).select("*, event_time::DATE AS day")
        dump_rows.write_parquet(str(folder / "parquet"))
        in_order = connection.read_parquet(str(folder / "parquet")).order(f"day,{ORDER}")
        in_order.write_parquet(str(folder / "sorted_parquet"), compression="zstd")
    done.touch()


def race(
    connection: duckdb.DuckDBPyConnection, sql: str, names: list[str], keys: list[int]
) -> dict[str, float]:
    """Runs a query for each key on each contender, and returns their median milliseconds."""
    times: dict[str, list[float]] = {name: [] for name in names}
    for turn, key in enumerate(keys):
        results = []
        for name in names[turn % len(names) :] + names[: turn % len(names)]:
            start = time.perf_counter()
            rows = connection.execute(sql.format(name, key)).fetchall()
            times[name].append(1000 * (time.perf_counter() - start))
            results.append(sorted(rows, key=repr))
        if not results[0] or any(result != results[0] for result in results):
            sys.exit(f"the results are empty, or differ: {sql.format('TABLE', key)}")
    return {name: statistics.median(taken[1:]) for name, taken in times.items()}


def measure(folder: Path, runs: int) -> dict[str, dict[str, float]]:
    connection, table = duckdb.connect(), orcsmith.dataset(folder / "table")
    connection.register("orcsmith", table)
    connection.register("dictionaries", orcsmith.dataset(folder / "table", dictionaries=True))
    for name in PARQUETS:
        connection.read_parquet(str(folder / name)).create_view(name)
    medians = {}
    for title, sql in GROUP_BYS.items():
        connection.execute(sql.format("orcsmith")).fetchall()
        assert table.last_scan
        connection.register("arrow", table.to_table(table.last_scan.columns))
        medians[title] = race(connection, sql, [*PARQUETS, *OURS, "arrow"], [0] * (1 + runs))
    connection.unregister("arrow")
    keys = [key for (key,) in connection.sql("SELECT DISTINCT msisdn FROM parquet ORDER BY 1").fetchall()]
    for seed, (title, sql) in enumerate(LOOKUPS.items()):
        medians[title] = race(
            connection, sql, [*PARQUETS, *OURS], random.Random(seed).sample(keys, 1 + 3 * runs)
        )
    return medians


def report(medians: dict[str, dict[str, float]]) -> bool:
    """Prints the table, and returns whether every target is met."""
    names, missed = [*PARQUETS, *OURS, "arrow"], []
    print(f"{'ms (ratio)':22}" + "".join(f"{name:>16}" for name in names))
    for title, times in medians.items():
        parquet = min(times[name] for name in PARQUETS)
        cells = [f"{times[n]:.1f} ({times[n] / parquet:.2f})" for n in names if n in times]
        print(f"{title:22}" + "".join(f"{cell:>16}" for cell in cells))
        ratio = times["orcsmith"] / parquet
        if ratio > GROUP_BY_TARGET or title in LOOKUPS and ratio >= 1:
            missed.append(title)
    print("Missed:", "; ".join(missed) or "nothing")
    return not missed


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=10_000_000)
    parser.add_argument("--days", type=int, default=5)
    parser.add_argument("--runs", type=int, default=5)
    parser.add_argument("--work", type=Path, help="keep the data here, for the next run")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        if "ORCSMITH_BIN" not in os.environ:
            os.environ["ORCSMITH_BIN"] = f"{scratch}/orcsmith"
            subprocess.run(
                ["go", "build", "-o", scratch, "./cmd/orcsmith"],
                cwd=Path(__file__).resolve().parents[2],
                check=True,
            )
        folder = (args.work or Path(scratch)) / f"{args.rows}-rows-{args.days}-days"
        prepare(os.environ["ORCSMITH_BIN"], folder, args.rows, args.days)
        print(f"{args.rows:,} rows in {args.days} days, DuckDB {duckdb.__version__}, {os.cpu_count()} cores")
        sys.exit(not report(measure(folder, args.runs)))


if __name__ == "__main__":
    main()
