import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

from support import PACKAGE


def test_wheel_holds_the_whole_package(tmp_path: Path) -> None:
    source = shutil.copytree(
        PACKAGE, tmp_path / "source", ignore=shutil.ignore_patterns(".*", "build", "__pycache__")
    )
    offline = ["--no-index", "--no-deps", "--no-build-isolation"]
    subprocess.run([sys.executable, "-m", "pip", "wheel", *offline, "-w", tmp_path, source], check=True)
    (wheel,) = tmp_path.glob("orcsmith_spark-*-py3-none-any.whl")
    files = {f"orcsmith_spark/{file.name}" for file in (source / "orcsmith_spark").iterdir()}
    assert files <= set(zipfile.ZipFile(wheel).namelist())
