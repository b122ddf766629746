"""What the tests share."""

from __future__ import annotations

import json
import subprocess
from pathlib import Path
from typing import Any

PACKAGE = Path(__file__).resolve().parents[1]
MASTER = "local-cluster[2,1,1024]"
# These JVMs live too briefly to repay an optimising compiler.
SPARK_ENVIRONMENT = {
    "SPARK_LOCAL_IP": "127.0.0.1",
    "JAVA_TOOL_OPTIONS": "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC -XX:ReservedCodeCacheSize=240m",
}
# A zone with daylight saving, so that a time read in the wrong zone shows.
ZONE = "America/Denver"


class Orcsmith:
    """The command line."""

    def __init__(self, path: Path) -> None:
        self.path = path

    def __call__(self, *args: object) -> str:
        return subprocess.check_output([self.path, *map(str, args)], text=True)

    def json(self, *args: object) -> Any:
        return json.loads(self(*args, "--json"))

    def rows(self, table: object) -> list[str]:
        return sorted(self("query", table, "--format", "csv").splitlines())

    def sabotage(self, *orders: str) -> list[Path]:
        """Leaves orders for saboteur.py, which removes each as it carries it out."""
        paths = [self.path.with_name(f"order-{order}") for order in orders]
        for path in paths:
            path.touch()
        return paths
