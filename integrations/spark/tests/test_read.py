from __future__ import annotations

import random
import re
import subprocess
from collections import Counter
from pathlib import Path
from typing import Any

import pytest
from pyspark.sql import DataFrame, SparkSession
from support import Orcsmith

from orcsmith_spark import OrcsmithError, binary, read_pruned

SCHEMA = "struct<id:bigint,name:string,cost:decimal(9,4),ratio:float,at:timestamp,born:date,ok:boolean>"
NAMES = ["", '""', "Al", "O'Neil", "50%", "a_b", "é"]
TIMES = [
    "",
    "1969-06-01 00:00:00.25",
    "2026-03-02 10:00:00",
    "2026-03-02 10:00:00.0000005",
    "2026-03-08 02:30:00",
    "2026-03-08 03:30:00",
    "2026-07-01 12:00:00.123456",
    "2026-11-01 01:30:00",
]

FILTERS = [
    "id = 777",
    "id = -5",
    "id between 100 and 4000 and name is null",
    "id in (1, 2999, null) and ok",
    "id not in (1, null)",
    "name = '' or cost < -40",
    "name <> 'O\\'Neil' and id < 300",
    "not (name <=> 'Al') and id < 300",
    "name like 'A%' and name like '%l' and length(name) = 2",
    "name like '%\\\\%' and id < 300",
    "name > 'a' and not ok",
    "cost = -0.0012",
    "cost >= 49.5 and cost is not null",
    "ratio = cast(0.1 as float) and id < 300",
    "ratio > cast(0.1 as float) and id < 300",
    "at = '2026-03-02 10:00:00'",
    "at <= '2026-03-02 10:00:00' and at > '1969-06-01 00:00:00'",
    "at in ('2026-03-08 03:30:00', '2026-07-01 12:00:00.123456')",
    "at >= '2026-11-01 01:00:00' and born < '1970-01-01'",
    "at <> '2026-03-02 10:00:00' and born is null",
]


@pytest.fixture(scope="module")
def table(orcsmith: Orcsmith, tmp_path_factory: pytest.TempPathFactory) -> str:
    rng, folder = random.Random(1), tmp_path_factory.mktemp("read")
    lines = ["id,name,cost,ratio,at,born,ok"]
    for number in range(6000):
        cost = rng.choice(["", "-0.0012", f"{rng.uniform(-50, 50):.4f}"])
        ratio, born = (rng.choice(["", "0.1", "0.2", "NaN"]), rng.choice(["", "1950-05-06", "2001-02-03"]))
        ok = rng.choice(["", "true", "false"])
        lines.append(f"{number},{rng.choice(NAMES)},{cost},{ratio},{rng.choice(TIMES)},{born},{ok}")
    (folder / "rows.csv").write_text("\n".join(lines) + "\n")
    flags = ["--schema", SCHEMA, "--key", "id", "--file-size", "12KiB", "--stripe-size", "4KiB"]
    orcsmith("rewrite", folder / "rows.csv", "--to", folder / "t", *flags)
    return str(folder / "t")


def rows(frame: DataFrame) -> Counter[str]:
    return Counter(map(repr, frame.collect()))


def partitions(frame: DataFrame) -> int:
    return frame.rdd.getNumPartitions()


@pytest.fixture(scope="module")
def ours(spark: SparkSession, table: str) -> DataFrame:
    """One load for all tests, as each query must be unaffected by the filters of those before it."""
    return spark.read.format("orcsmith").load(table)


@pytest.fixture(scope="module")
def theirs(spark: SparkSession, table: str) -> DataFrame:
    return spark.read.orc(table).cache()


@pytest.mark.parametrize("where", FILTERS)
def test_same_rows_as_sparks_reader(
    spark: SparkSession, ours: DataFrame, theirs: DataFrame, where: str
) -> None:
    ours.createOrReplaceTempView("ours")
    assert rows(spark.sql(f"select * from ours where {where}")) == rows(theirs.where(where))


def test_key_lookup_plans_one_partition(ours: DataFrame, theirs: DataFrame) -> None:
    assert ours.schema == theirs.schema
    assert partitions(ours.where("id = 777")) == 1
    assert partitions(ours) > 1


def test_scans_of_one_load_keep_their_own_filters(ours: DataFrame) -> None:
    both = ours.where("id = 1").union(ours.where("id = 5999"))
    assert sorted(row.id for row in both.collect()) == [1, 5999]
    assert ours.count() == 6000


def test_reads_one_snapshot_with_nested_and_partition_columns(
    spark: SparkSession, orcsmith: Orcsmith, tmp_path: Path
) -> None:
    table, source = str(tmp_path / "t"), str(tmp_path / "source")
    at = "timestamp_ntz '2026-07-01 12:00:00'"
    values = f"1 id, 'a b' zone, {at} at, array({at}, null) l, map('k', {at}) m, named_struct('x', {at}) s"
    spark.sql(f"select {values}").write.parquet(source)
    orcsmith("rewrite", source, "--to", table, "--key", "id", "--partition-by", "zone,day(at)")
    loaded = spark.read.format("orcsmith").load(table)
    expected = rows(spark.read.orc(table).select(loaded.columns))
    assert rows(read_pruned(spark, table, "zone = 'a b' AND day = '2026-07-01'")) == expected

    orcsmith("delete", table, "--where", "id = 1")
    assert rows(loaded.where("zone = 'a b'")) == expected
    options: dict[str, Any] = {"as_of": 1, "columns": "day,id", "where": "id < 2"}
    assert [str(row.day) for row in spark.read.format("orcsmith").load(table, **options).collect()] == [
        "2026-07-01"
    ]


def test_the_jar_reads_on_other_executors(
    spark: SparkSession, orcsmith: Orcsmith, table: str, theirs: DataFrame
) -> None:
    command = [str(orcsmith.path), "serve", f"t={table}", "--listen", "127.0.0.1:0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            assert server.stderr
            url = next(found[0] for line in server.stderr if (found := re.search(r"http://[\d.:]+", line)))
            served = spark.read.format("orcsmith_server").option("server", url).load("t")
            # Spark's own reader takes another instant for a time that the zone skips.
            assert rows(served.drop("at")) == rows(theirs.drop("at"))
        finally:
            server.kill()


def test_read_pruned(spark: SparkSession, table: str, theirs: DataFrame) -> None:
    found = read_pruned(spark, table, "id = 777 or id = 778")
    assert len(found.inputFiles()) == 1
    assert rows(found) == rows(theirs.where("id in (777, 778)"))
    assert read_pruned(spark, table, "id = -1", ["cost"]).schema == theirs.select("cost").schema
    with pytest.raises(OrcsmithError, match='did you mean "id"'):
        read_pruned(spark, table, "idd = 1")


def test_deleted_rows_are_left_out(spark: SparkSession, orcsmith: Orcsmith, tmp_path: Path) -> None:
    table, source = str(tmp_path / "t"), tmp_path / "rows.csv"

    def load(ids: range, version: int, *flags: str) -> None:
        lines = [f"{n},{version},2026-07-0{1 + n // 50} 12:00:00" for n in ids]
        source.write_text("\n".join(["id,version,at", *lines]) + "\n")
        orcsmith("rewrite", source, "--to", table, *flags)

    merging = ["--write-mode", "merge", "--record-key", "id", "--precombine", "version"]
    load(range(100), 1, "--key", "id", "--partition-by", "day(at)", *merging)
    load(range(5), 2, "--append")
    orcsmith("delete", table, "--where", "id >= 40 AND id < 50")
    live = [(n, 2 if n < 5 else 1) for n in range(100) if not 40 <= n < 50]

    source_rows = spark.read.format("orcsmith").load(table, columns="id,version,at,day").collect()
    assert sorted((row.id, row.version) for row in source_rows) == live
    pruned = read_pruned(spark, table, "", ["id", "version", "at", "day"])
    assert rows(pruned) == Counter(map(repr, source_rows))
    assert [row.version for row in read_pruned(spark, table, "id IN (3, 45)", ["version"]).collect()] == [2]
    assert spark.read.format("orcsmith").load(table, as_of=1).count() == 100

    # An older package would give such files to Spark's own reader.
    with pytest.raises(OrcsmithError, match="has deleted rows"):
        binary.call(str(orcsmith.path), "splits", {"table": table})


def test_missing_file_fails_the_query(spark: SparkSession, orcsmith: Orcsmith, tmp_path: Path) -> None:
    (tmp_path / "rows.csv").write_text("id,note\n1,a\n")
    orcsmith("rewrite", tmp_path / "rows.csv", "--to", tmp_path / "t")
    (file,) = (tmp_path / "t").glob("*.orc")
    file.unlink()
    with pytest.raises(Exception, match=file.name):
        spark.read.format("orcsmith").load(str(tmp_path / "t")).collect()
