from __future__ import annotations

import os
import subprocess
import sys
from pathlib import Path

import pytest
from pyspark.sql import SparkSession
from support import MASTER, PACKAGE, SPARK_ENVIRONMENT, Orcsmith

from orcsmith_spark import OrcsmithError, binary, rewrite, run

FLAGS = ["--key", "msisdn", "--file-size", "2MiB", "--stripe-size", "1MiB"]


@pytest.fixture(scope="module")
def dump(orcsmith: Orcsmith, tmp_path_factory: pytest.TempPathFactory) -> Path:
    """Generated records, of which the last turns a column of numbers into text."""
    text = orcsmith("gen", "--rows", 400_000)
    header, last = (text[: text.index("\n")].split(","), text.rsplit("\n", 2)[1].split(","))
    last[header.index("imei")] = "unknown"
    path = tmp_path_factory.mktemp("dump") / "cdr.csv"
    path.write_text(text + ",".join(last) + "\n")
    return path


@pytest.fixture(scope="module")
def single(orcsmith: Orcsmith, dump: Path) -> Path:
    orcsmith("rewrite", dump, "--to", dump.with_name("single"), *FLAGS)
    return dump.with_name("single")


def file_sizes(orcsmith: Orcsmith, table: object) -> dict[str, int]:
    return {
        split["file"]: split["file_size"] for split in orcsmith.json("prune", table, "--where", "")["splits"]
    }


@pytest.mark.parametrize("killed", [False, True], ids=["whole", "killed"])
@pytest.mark.parametrize("store", ["folder", "minio"])
def test_same_table_as_one_process(
    spark: SparkSession,
    orcsmith: Orcsmith,
    dump: Path,
    single: Path,
    tmp_path: Path,
    store: str,
    killed: bool,
) -> None:
    table = str(tmp_path / "t") if store == "folder" else f"s3://lake/{tmp_path.name}"
    orders = orcsmith.sabotage("read", "range") if killed else []
    assert rewrite(spark.sparkContext, [str(dump), "--to", table, *FLAGS]) == 0
    assert not any(order.exists() for order in orders)

    assert orcsmith.rows(table) == orcsmith.rows(single)
    sizes = file_sizes(orcsmith, table)
    ratio = sum(sizes.values()) / sum(file_sizes(orcsmith, single).values())
    print(f"{len(sizes)} files, {ratio:.4f} of the bytes of one process")
    assert len(sizes) > 1
    assert ratio == pytest.approx(1, abs=0.02)

    keys = sorted(
        [int(k) for k in orcsmith("query", file, "--select", "msisdn").split()[1:]] for file in sizes
    )
    assert all(max(keys[i - 1]) < min(keys[i]) for i in range(1, len(keys)))

    orcsmith("verify", table)
    assert orcsmith.json("vacuum", table, "--orphan-age", "0s", "--dry-run")["orphans"] == 0


def test_failed_task_reaches_the_driver(
    spark: SparkSession, orcsmith: Orcsmith, tmp_path: Path, capfd: pytest.CaptureFixture[str]
) -> None:
    # For an append the driver parses no input, so only a task can meet the bad record.
    calls, table = tmp_path / "calls.csv", tmp_path / "t"
    calls.write_text("id,note\n1,fine\n")
    orcsmith("rewrite", calls, "--to", table)
    before = set(table.rglob("*.*"))
    calls.write_text("id,note\n" + "1,fine\n" * 1000 + "2,one,too many\n")
    assert rewrite(spark.sparkContext, [str(calls), "--to", str(table), "--append"]) == 3
    assert "calls.csv: line 1002" in capfd.readouterr().err.rpartition("orcsmith: ")[2]
    assert set(table.rglob("*.*")) == before
    assert spark.sparkContext.getLocalProperty("spark.jobGroup.id") is None


@pytest.mark.parametrize("store", ["folder", "minio"])
def test_upkeep_gives_the_rows_of_one_process(
    spark: SparkSession, orcsmith: Orcsmith, tmp_path: Path, store: str
) -> None:
    calls, alone = tmp_path / "calls.csv", str(tmp_path / "alone")
    calls.write_text(orcsmith("gen", "--rows", 30_000))
    table = str(tmp_path / "t") if store == "folder" else f"s3://lake/{tmp_path.name}"
    for target in (table, table, alone, alone):
        orcsmith("rewrite", calls, "--to", target, "--append", "--key", "msisdn", "--file-size", "64KiB")
    commands = {
        "compact": [],
        "index": ["--lookup", "imsi"],
        "alter": ["--key", "imsi", "--record-key", "session_id", "--precombine", "event_time"],
    }
    for command, flags in commands.items():
        # The job succeeds although one attempt dies after it has written everything.
        (order,) = orcsmith.sabotage("other")
        assert run(spark.sparkContext, command, [table, *flags, "--piece-size", "512KiB"]) == 0
        assert not order.exists()
        orcsmith(command, alone, *flags)
        assert orcsmith.rows(table) == orcsmith.rows(alone)
        orcsmith("verify", table)
    assert len(orcsmith.rows(table)) <= 30_001
    assert orcsmith.json("vacuum", table, "--orphan-age", "0s", "--dry-run")["orphans"] == 0


def test_optimize_runs_as_tasks(spark: SparkSession, orcsmith: Orcsmith, tmp_path: Path) -> None:
    calls, lake = tmp_path / "calls.csv", str(tmp_path / "lake")
    calls.write_text(orcsmith("gen", "--rows", 30_000))
    rows = spark.read.csv(str(calls), header=True, inferSchema=True)
    rows.repartition(2).write.partitionBy("record_type").orc(lake, compression="snappy")
    before, size = sorted(spark.read.orc(lake).collect(), key=str), orcsmith.json("index", lake)["data_bytes"]
    # The job succeeds although one attempt dies after it has written everything.
    (order,) = orcsmith.sabotage("other")
    assert run(spark.sparkContext, "optimize", [lake, "--key", "msisdn", "--piece-size", "512KiB"]) == 0
    assert not order.exists()
    assert sorted(spark.read.orc(lake).collect(), key=str) == before
    assert {p["status"] for p in orcsmith.json("optimize", lake)["partitions"]} == {"done"}
    assert orcsmith.json("index", lake)["data_bytes"] < size
    orcsmith("verify", lake)
    assert orcsmith.json("vacuum", lake, "--orphan-age", "0s", "--dry-run")["orphans"] == 0


def test_other_commands_are_refused(spark: SparkSession) -> None:
    with pytest.raises(OrcsmithError, match="not one of the commands"):
        run(spark.sparkContext, "vacuum", ["t"])


def test_ingest_takes_only_new_files(spark: SparkSession, orcsmith: Orcsmith, tmp_path: Path) -> None:
    inbox, table = tmp_path / "inbox", tmp_path / "t"
    inbox.mkdir()
    for name in ("a", "b"):
        (inbox / f"{name}.csv").write_text(f"id,note\n1,{name}\n")
        assert rewrite(spark.sparkContext, [str(inbox), "--to", str(table), "--ingest"]) == 0
    assert orcsmith.rows(table) == ["1,a", "1,b", "id,note"]


@pytest.mark.parametrize(
    ("script", "message"),
    [
        (None, "not a program"),
        ("""echo '{"protocol": 0, "version": "old"}'""", "speaks protocol 0"),
        ("echo 'unknown command' >&2; exit 2", "does not match.*unknown command"),
        (
            f"""echo '{{"protocol": {binary.PROTOCOL}, "version": "other"}}'""",
            "an executor has orcsmith .* the driver has other",
        ),
    ],
    ids=["missing", "protocol", "no-stages", "executors-differ"],
)
def test_wrong_binary_is_reported_before_any_work(
    spark: SparkSession, tmp_path: Path, monkeypatch: pytest.MonkeyPatch, script: str | None, message: str
) -> None:
    fake = tmp_path / "orcsmith"
    if script:
        fake.write_text(f"#!/bin/sh\n{script}\n")
        fake.chmod(0o755)
    monkeypatch.setenv("ORCSMITH_BIN", str(fake))
    with pytest.raises(OrcsmithError, match=message) as raised:
        rewrite(spark.sparkContext, ["absent.csv", "--to", str(tmp_path / "t")])
    assert raised.value.code == binary.EXIT_USAGE


def submit(installation: str, folder: Path, *args: object) -> str:
    """Runs spark-submit with no other way to the binary than its arguments."""
    programs = Path(installation, "bin")
    environment = {"PATH": f"{programs}:/usr/bin:/bin", "HOME": str(folder), **SPARK_ENVIRONMENT}
    command = [programs / "spark-submit", "--master", MASTER, "--conf", "spark.ui.enabled=false", *args]
    done = subprocess.run(
        list(map(str, command)), cwd=folder, env=environment, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr[-5000:]
    return done.stdout


def test_spark_submit_with_a_shipped_binary(orcsmith: Orcsmith, tmp_path: Path) -> None:
    (tmp_path / "calls.csv").write_text("id,note\n2,b\n1,a\n")
    output = submit(
        sys.prefix, tmp_path, "--files", orcsmith.path, PACKAGE / "rewrite.py", "calls.csv", "--to", "t"
    )
    assert "Wrote 2 rows" in output
    assert orcsmith.rows(tmp_path / "t") == ["1,a", "2,b", "id,note"]
    submit(sys.prefix, tmp_path, "--files", orcsmith.path, PACKAGE / "run.py", "alter", "t", "--drop", "note")
    assert orcsmith.rows(tmp_path / "t") == ["1", "2", "id"]


ON_SPARK_3 = """
import sys
sys.path.insert(0, sys.argv[1])
from pyspark.sql import SparkSession
from orcsmith_spark import read_pruned, rewrite, run

spark = SparkSession.builder.getOrCreate()
assert rewrite(spark.sparkContext, sys.argv[3:]) == 0
assert run(spark.sparkContext, "index", ["t", "--lookup", "imsi"]) == 0
found = read_pruned(spark, "t", sys.argv[2])
print("RESULT", spark.version[:3], len(found.inputFiles()), found.count(), spark.read.orc("t").count())
print("LIVE", sorted(row.id for row in read_pruned(spark, "merged", "id < 3").collect()))
"""


@pytest.mark.skipif("ORCSMITH_SPARK3" not in os.environ, reason="ORCSMITH_SPARK3 is not set")
def test_driver_and_helper_on_spark_3(orcsmith: Orcsmith, dump: Path, single: Path, tmp_path: Path) -> None:
    (tmp_path / "job.py").write_text(ON_SPARK_3)
    where = "msisdn = " + orcsmith("query", single, "--select", "msisdn", "--limit", 1).split()[1]
    args = ["--files", orcsmith.path, "job.py", PACKAGE, where, dump, "--to", "t", *FLAGS]
    count = int(orcsmith("query", single, "--where", where, "--count"))
    (tmp_path / "ids.csv").write_text("id,note\n1,a\n2,b\n3,c\n")
    orcsmith("rewrite", tmp_path / "ids.csv", "--to", tmp_path / "merged", "--write-mode", "merge")
    orcsmith("delete", tmp_path / "merged", "--where", "id = 1")
    output = submit(os.environ["ORCSMITH_SPARK3"], tmp_path, *args)
    assert f"RESULT 3.5 1 {count} 400001" in output
    assert "LIVE [2]" in output
    assert orcsmith.rows(tmp_path / "t") == orcsmith.rows(single)
