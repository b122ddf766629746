"""Fixtures. All tests share one binary and one table of calls."""

from __future__ import annotations

import os
import subprocess
from pathlib import Path

import pytest
from support import CALLS, PACKAGE, cli


@pytest.fixture(scope="session", autouse=True)
def _binary(tmp_path_factory: pytest.TempPathFactory) -> None:
    """Takes ORCSMITH_BIN, or builds the binary."""
    folder = tmp_path_factory.mktemp("bin")
    if "ORCSMITH_BIN" not in os.environ:
        subprocess.run(["go", "build", "-o", folder, "./cmd/orcsmith"], cwd=PACKAGE.parents[1], check=True)
        os.environ["ORCSMITH_BIN"] = str(folder / "orcsmith")
    os.environ["ORCSMITH_CACHE_DIR"] = str(folder / "cache")


@pytest.fixture(scope="session")
def calls(tmp_path_factory: pytest.TempPathFactory) -> Path:
    """Three days of calls, which are more than the shared memory and the binary's buffers hold."""
    folder = tmp_path_factory.mktemp("calls")
    dumps = [folder / f"{day}.csv" for day in range(3)]
    for day, dump in enumerate(dumps):
        dump.write_bytes(cli("gen", "--rows", CALLS // 3, "--day", day))
    cli("rewrite", *dumps, "--to", folder / "cdr", "--key", "msisdn", "--partition-by", "day(event_time)")
    return folder / "cdr"
