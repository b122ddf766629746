"""Children end when they should, and their failures never pass for the end of the rows."""

from __future__ import annotations

import os
import shutil
import signal
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import duckdb
import polars as pl
import pyarrow as pa
import pytest
from support import CALLS, PACKAGE, load

import orcsmith
from orcsmith import _process

READERS: dict[str, Callable[[orcsmith.Dataset], object]] = {
    "duckdb": lambda ds: duckdb.connect().sql("SELECT max(COLUMNS(*)) FROM ds").fetchall(),
    "polars": lambda ds: ds.to_polars().collect(),
    "scan_pyarrow_dataset": lambda ds: pl.scan_pyarrow_dataset(ds).collect(),
    "pyarrow": lambda ds: ds.to_table(),
    "scanner": lambda ds: ds.scanner().to_table(),
    "stream": pa.table,
}


@pytest.fixture
def children(monkeypatch: pytest.MonkeyPatch) -> list[subprocess.Popen[bytes]]:
    """The processes that the package starts."""
    started, popen = [], subprocess.Popen

    def start(command: list[str], **options: Any) -> subprocess.Popen[bytes]:
        child = popen(command, **options)
        if "dataset" in command:
            started.append(child)
        return child

    monkeypatch.setattr(subprocess, "Popen", start)
    return started


def in_mid_stream(monkeypatch: pytest.MonkeyPatch, act: Callable[[], object]) -> None:
    receive, turns = _process.Process.receive, iter(range(sys.maxsize))

    def receive_after(process: _process.Process, lend: bool = False) -> Any:
        if next(turns) == 2:
            act()
        return receive(process, lend)

    monkeypatch.setattr(_process.Process, "receive", receive_after)


def test_one_child_serves_queries_that_stop_early(
    calls: Path, children: list[subprocess.Popen[bytes]]
) -> None:
    ds = orcsmith.dataset(calls)
    for _ in range(3):
        assert len(duckdb.connect().sql("FROM ds LIMIT 2").fetchall()) == 2
        assert len(next(ds.to_batches())) > 0
        assert len(ds.to_table(["msisdn"])) == CALLS
    assert [child.poll() for child in children] == [None]
    del ds
    assert children[0].poll() == 0


@pytest.mark.parametrize("reader", READERS)
def test_a_killed_child_fails_the_query(
    calls: Path, children: list[subprocess.Popen[bytes]], monkeypatch: pytest.MonkeyPatch, reader: str
) -> None:
    ds = orcsmith.dataset(calls)
    in_mid_stream(monkeypatch, children[0].kill)
    with pytest.raises(Exception, match="killed by signal 9"):
        READERS[reader](ds)
    assert ds.count_rows() == CALLS


def test_a_child_that_died_while_idle_is_replaced(
    calls: Path, children: list[subprocess.Popen[bytes]]
) -> None:
    ds = orcsmith.dataset(calls)
    children[0].kill()
    children[0].wait()
    assert ds.count_rows() == CALLS


def test_ctrl_c_ends_the_child(
    calls: Path, children: list[subprocess.Popen[bytes]], monkeypatch: pytest.MonkeyPatch
) -> None:
    ds = orcsmith.dataset(calls)
    in_mid_stream(monkeypatch, lambda: signal.default_int_handler(signal.SIGINT, None))
    with pytest.raises(KeyboardInterrupt):
        ds.to_table()
    assert children[0].poll() is not None
    assert ds.count_rows() == CALLS


@pytest.mark.parametrize("reader", READERS)
def test_damage_in_the_last_file_fails_the_query(calls: Path, tmp_path: Path, reader: str) -> None:
    damaged = max(Path(shutil.copytree(calls, tmp_path / "cdr")).glob("day=*/*.orc"))
    with damaged.open("r+b") as file:
        file.seek(damaged.stat().st_size // 2)
        file.write(b"damage")
    with pytest.raises(Exception, match=damaged.name):
        READERS[reader](orcsmith.dataset(tmp_path / "cdr"))


def test_a_table_that_was_made_anew_is_noticed(tmp_path: Path) -> None:
    with orcsmith.dataset(load(tmp_path, pa.table({"id": [1]}))) as ds:
        shutil.rmtree(tmp_path / "table")
    load(tmp_path, pa.table({"id": [2]}))
    with pytest.raises(orcsmith.OrcsmithError, match="open it again"):
        ds.to_table()


def test_rows_come_through_the_pipe_without_shared_memory(
    calls: Path, monkeypatch: pytest.MonkeyPatch
) -> None:
    want = orcsmith.dataset(calls).to_table()
    monkeypatch.setattr(_process, "_share_memory", lambda _: (None, 0))
    assert orcsmith.dataset(calls).to_table() == want


def test_rows_that_duckdb_keeps_are_not_overwritten(calls: Path) -> None:
    with orcsmith.dataset(calls) as ds:
        kept = type(ds).scanner(ds).to_reader().read_all()
        want = ds.to_table()
    assert kept == want


def test_finding_the_binary(calls: Path, tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    (tmp_path / "orcsmith").symlink_to(os.environ["ORCSMITH_BIN"])
    monkeypatch.setenv("ORCSMITH_BIN", str(tmp_path / "absent"))
    with pytest.raises(orcsmith.OrcsmithError, match="absent, which is not a program"):
        orcsmith.dataset(calls)
    monkeypatch.delenv("ORCSMITH_BIN")
    monkeypatch.setenv("PATH", str(tmp_path / "absent"))
    with pytest.raises(orcsmith.OrcsmithError, match="set ORCSMITH_BIN"):
        orcsmith.dataset(calls)
    monkeypatch.setenv("PATH", str(tmp_path))
    assert orcsmith.dataset(calls).count_rows() == CALLS
    monkeypatch.setattr(_process, "PROTOCOL", 0)
    with pytest.raises(orcsmith.OrcsmithError, match="take both from one release"):
        orcsmith.dataset(calls)


PROLOGUE = """
import os, signal, sys, duckdb, orcsmith
ds = orcsmith.dataset(sys.argv[1])
unfinished = ds.to_batches()
next(unfinished)
ds.count_rows()
print(*[process._child.pid for process in orcsmith._process._running], flush=True)
"""
ENDINGS = {
    "exit": ("", 0),
    "open readers": ("a = duckdb.sql('FROM ds'); a.fetchone(); b = ds.scanner().to_batches(); next(b)", 0),
    "scanner's head": ("ds.scanner().head(1)", 0),
    "kill": ("os.kill(os.getpid(), signal.SIGKILL)", -signal.SIGKILL),
    # The fork outlives the interpreter, until the test closes its input.
    "fork": (
        f"""
done, tell = os.pipe()
if not os.fork():
    os.write(tell, str(ds.count_rows()).encode())
    ds.close()
    sys.stdin.read()
    os._exit(0)
assert int(os.read(done, 20)) == ds.count_rows() == {CALLS} and list(unfinished)
os._exit(0)
""",
        0,
    ),
}


def has_ended(pid: str) -> bool:
    state = subprocess.run(["ps", "-o", "stat=", "-p", pid], capture_output=True, text=True).stdout.strip()
    return not state or state.startswith("Z")


@pytest.mark.parametrize("ending", ENDINGS)
def test_no_child_outlives_the_interpreter(calls: Path, ending: str) -> None:
    program, code = ENDINGS[ending]
    command = [sys.executable, "-c", PROLOGUE + program, str(calls)]
    with subprocess.Popen(
        command, cwd=PACKAGE, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as python:
        assert python.stdout
        try:
            pids = python.stdout.readline().split()
            assert (len(pids), python.wait(60)) == (2, code)
            deadline = time.monotonic() + 30
            while not all(map(has_ended, pids)):
                assert time.monotonic() < deadline
                time.sleep(0.05)
        finally:
            python.kill()
