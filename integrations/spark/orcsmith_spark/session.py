"""Installs the data source in a Spark session."""

from __future__ import annotations

import functools
from collections.abc import Callable
from importlib import resources
from typing import Any

from pyspark.sql import DataFrame, DataFrameReader, SparkSession

from .binary import EXIT_USAGE, OrcsmithError


def register(spark: SparkSession) -> None:
    """Makes spark.read.format("orcsmith") available, with filter pushdown.

    This wraps DataFrameReader.load, for the reason given in SingleScans.java. Loads of other formats
    pass through unchanged.
    """
    if tuple(int(part) for part in spark.version.split(".")[:2]) < (4, 1):
        raise OrcsmithError(
            f"the data source needs Spark 4.1; on {spark.version} use read_pruned", EXIT_USAGE
        )
    from .datasource import OrcsmithDataSource  # older versions cannot import it

    class InJvmZone(OrcsmithDataSource):
        default_zone = jvm_zone(spark)

    spark.conf.set("spark.sql.python.filterPushdown.enabled", "true")
    spark.dataSource.register(InJvmZone)
    if not hasattr(DataFrameReader.load, "_orcsmith"):
        DataFrameReader.load = _wrap(DataFrameReader.load)  # type: ignore[method-assign]


def jvm_zone(spark: SparkSession) -> str:
    """Returns the zone in which Spark's own reader takes stored times to be."""
    jvm: Any = spark._jvm
    zone: str = jvm.java.time.ZoneId.systemDefault().normalized().getId()
    return "UTC" if zone == "Z" else zone


def _wrap(load: Callable[..., DataFrame]) -> Callable[..., DataFrame]:
    from .datasource import NAME

    @functools.wraps(load)
    def wrapped(*args: Any, **kwargs: Any) -> DataFrame:
        loaded = load(*args, **kwargs)
        plan = loaded._jdf.queryExecution().analyzed()
        if plan.nodeName() == "DataSourceV2Relation" and plan.table().name() == NAME:
            return _with_single_scans(loaded.sparkSession, plan)
        return loaded

    wrapped._orcsmith = True  # type: ignore[attr-defined]
    return wrapped


def _with_single_scans(spark: SparkSession, relation: Any) -> DataFrame:
    """Loads the relation again through SingleScans.

    Each scan opens the table anew, so the snapshot's number goes in the options to keep all on the same one.
    """
    from .datasource import open_table

    jvm: Any = spark._jvm
    sql, none = jvm.org.apache.spark.sql, jvm.scala.Option.empty()
    options = {key.lower(): value for key, value in relation.options().asCaseSensitiveMap().items()}
    table = open_table(options)
    options.update(path=table.location, as_of=str(table.snapshot), binary=table.binary, single_scan="true")

    gateway: Any = spark.sparkContext._gateway
    arguments = gateway.new_array(jvm.Object, 2)
    arguments[0], arguments[1] = relation.table().name(), relation.schema()
    scans = _compile(jvm).getConstructors()[0].newInstance(arguments)
    pinned = sql.execution.datasources.v2.DataSourceV2Relation.create(
        scans, none, none, sql.util.CaseInsensitiveStringMap(options), none
    )
    return DataFrame(sql.classic.Dataset.ofRows(spark._jsparkSession, pinned), spark)


@functools.cache
def _compile(jvm: Any) -> Any:
    compiler = jvm.org.codehaus.janino.SimpleCompiler()
    compiler.cook(resources.files("orcsmith_spark").joinpath("SingleScans.java").read_text())
    return compiler.getClassLoader().loadClass("SingleScans")
