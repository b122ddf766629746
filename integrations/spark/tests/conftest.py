"""Fixtures. All tests share one binary, one MinIO and one local-cluster of two executor processes."""

from __future__ import annotations

import os
import shutil
import socket
import subprocess
import sys
import time
import urllib.request
from collections.abc import Iterator
from pathlib import Path

import pyspark
import pytest
from pyspark.sql import SparkSession
from support import MASTER, PACKAGE, SPARK_ENVIRONMENT, ZONE, Orcsmith

import orcsmith_spark


@pytest.fixture(scope="session")
def orcsmith(tmp_path_factory: pytest.TempPathFactory) -> Orcsmith:
    """Takes ORCSMITH_BIN or builds the binary, and puts the saboteur in its place for Spark."""
    folder = tmp_path_factory.mktemp("bin")
    if built := os.environ.get("ORCSMITH_BIN"):
        shutil.copy(built, folder / "orcsmith")
    else:
        subprocess.run(["go", "build", "-o", folder, "./cmd/orcsmith"], cwd=PACKAGE.parents[1], check=True)
    saboteur = folder / "saboteur"
    saboteur.write_text(f"#!{sys.executable} -S\n" + Path(__file__).with_name("saboteur.py").read_text())
    saboteur.chmod(0o755)
    os.environ.update(ORCSMITH_BIN=str(saboteur), ORCSMITH_CACHE_DIR=str(folder / "cache"))
    return Orcsmith(folder / "orcsmith")


@pytest.fixture(scope="session")
def bucket(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Path]:
    """Runs MinIO on loopback, and gives the folder in which it keeps s3://lake."""
    home = tmp_path_factory.mktemp("minio")
    (home / "data" / "lake").mkdir(parents=True)
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = f"127.0.0.1:{free.getsockname()[1]}"
    settings = {"HOME": str(home), "MINIO_ROOT_USER": "testkey", "MINIO_ROOT_PASSWORD": "testsecret"}
    settings.update(MINIO_UPDATE="off", MINIO_BROWSER="off", MINIO_CALLHOME_ENABLE="off")
    minio = Path(os.environ.get("ORCSMITH_PEERS", sys.prefix), "bin", "minio")
    for name in [name for name in os.environ if name.startswith("AWS_")]:
        del os.environ[name]
    os.environ.update(AWS_ACCESS_KEY_ID="testkey", AWS_SECRET_ACCESS_KEY="testsecret")
    os.environ.update(AWS_ENDPOINT_URL=f"http://{address}", AWS_REGION="us-east-1")
    command = [str(minio), "server", "--quiet", "--address", address, str(home / "data")]
    with subprocess.Popen(command, env=settings) as server:
        try:
            _await(f"http://{address}/minio/health/cluster", server)
            yield home / "data" / "lake"
        finally:
            server.kill()


def _await(url: str, server: subprocess.Popen[bytes]) -> None:
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    while server.poll() is None:
        try:
            direct.open(url).close()
            return
        except OSError:
            time.sleep(0.1)
    pytest.fail("MinIO ended before it was ready")


@pytest.fixture(scope="session")
def spark(
    orcsmith: Orcsmith, bucket: Path, tmp_path_factory: pytest.TempPathFactory
) -> Iterator[SparkSession]:
    """Starts after the binary and MinIO, since executors inherit the environment."""
    os.environ.update(SPARK_ENVIRONMENT, PYSPARK_PYTHON=sys.executable, TZ=ZONE)
    time.tzset()
    # The package must work beside the catalog's jar.
    jar = tmp_path_factory.mktemp("jar") / "orcsmith-spark.jar"
    home = {"SPARK_HOME": str(Path(pyspark.__file__).parent)}
    subprocess.run([PACKAGE / "build.sh", jar], env=os.environ | home, check=True)
    session = (
        SparkSession.builder.master(MASTER)
        .config("spark.jars", str(jar))
        .config("spark.ui.enabled", "false")
        .config("spark.ui.showConsoleProgress", "false")
        .config("spark.sql.shuffle.partitions", "2")
        .config("spark.sql.warehouse.dir", str(tmp_path_factory.mktemp("warehouse")))
        .getOrCreate()
    )
    orcsmith_spark.register(session)
    yield session
    session.stop()
