"""What the tests share."""

from __future__ import annotations

import os
import subprocess
from pathlib import Path

import pyarrow as pa
import pyarrow.orc

PACKAGE = Path(__file__).resolve().parents[1]
CALLS = 300_000


def cli(*args: object) -> bytes:
    return subprocess.check_output([os.environ["ORCSMITH_BIN"], "--quiet", *map(str, args)])


def query(table: Path, *flags: object) -> pa.Table:
    """Returns what the command line reads without pruning."""
    output = cli("query", table, "--no-prune", "--format", "arrow", "--time-unit", "us", *flags)
    return pa.ipc.open_stream(output).read_all()


def load(folder: Path, rows: pa.Table, *flags: object) -> Path:
    """Writes rows, whose first column becomes the key, to the table in a folder."""
    pyarrow.orc.write_table(rows, folder / "rows.orc")
    cli("rewrite", folder / "rows.orc", "--to", folder / "table", "--key", rows.schema.names[0], *flags)
    return folder / "table"
