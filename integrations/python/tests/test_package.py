import dataclasses
import inspect
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

from support import PACKAGE

import orcsmith

# Programs outside the project call these. A function may gain parameters at its end, with defaults.
READING = ["columns", "filter", "batch_size"]
PROMISED = {
    orcsmith.dataset: (["table"], ["as_of", "time_unit", "dictionaries", "flags"]),
    orcsmith.OrcsmithError: (["message"], ["code"]),
    orcsmith.Dataset.to_table: (["self"], READING),
    orcsmith.Dataset.to_batches: (["self"], READING),
    orcsmith.Dataset.head: (["self", "num_rows"], READING),
    orcsmith.Dataset.count_rows: (["self"], ["filter"]),
    orcsmith.Dataset.filter: (["self", "expression"], []),
    orcsmith.Dataset.to_pandas: (["self"], ["columns", "filter"]),
    orcsmith.Dataset.to_polars: (["self"], []),
    orcsmith.Dataset.close: (["self"], []),
}


def test_promised_names_still_fit() -> None:
    assert sorted(orcsmith.__all__) == ["Dataset", "OrcsmithError", "ScanStats", "dataset"]
    assert {"snapshot", "last_scan", "scanner", "take", "sort_by", "join"} <= set(vars(orcsmith.Dataset))
    counts = {"columns", "rows", "stripes", "stripes_read", "row_groups_read", "bytes_read", "requests"}
    assert counts <= {field.name for field in dataclasses.fields(orcsmith.ScanStats)}
    for function, (required, optional) in PROMISED.items():
        parameters = inspect.signature(function).parameters  # type: ignore[arg-type]
        assert list(parameters)[: len(required + optional)] == required + optional
        needed = [p.name for p in parameters.values() if p.default is p.empty and p.kind != p.VAR_KEYWORD]
        assert needed == required


def test_wheel_is_typed_and_needs_only_pyarrow(tmp_path: Path, calls: Path) -> None:
    source = shutil.copytree(
        PACKAGE, tmp_path / "source", ignore=shutil.ignore_patterns(".*", "build", "__pycache__")
    )
    offline = ["--no-index", "--no-deps", "--no-build-isolation"]
    subprocess.run([sys.executable, "-m", "pip", "wheel", *offline, "-w", tmp_path, source], check=True)
    (wheel,) = tmp_path.glob("orcsmith-*-py3-none-any.whl")
    assert "orcsmith/py.typed" in zipfile.ZipFile(wheel).namelist()
    program = f"""
import sys
sys.path.insert(0, {str(wheel)!r})
sys.modules.update(duckdb=None, polars=None)
import orcsmith
assert ".whl" in orcsmith.__file__ and len(orcsmith.dataset({str(calls)!r}).head(3)) == 3
"""
    subprocess.run([sys.executable, "-c", program], check=True, cwd=tmp_path)
