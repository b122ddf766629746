"""Runs Spark SQL for the interop tests, in a JVM whose time zone is the only argument.

Each line of standard input is a statement, as a JSON string. Each line of output is the reply: its Rows,
as JSON objects, or its Error. Times are spelled in UTC, which tells the passes of a repeated hour apart.
"""

import json
import sys

from pyspark.errors import PySparkException
from pyspark.sql import SparkSession
from pyspark.sql import functions as sql

TIME_FORMAT = "yyyy-MM-dd HH:mm:ss.SSSSSS"
JSON_OPTIONS = {"timestampFormat": TIME_FORMAT, "timestampNTZFormat": TIME_FORMAT}


def run(spark: SparkSession, statement: str) -> list[str]:
    result = spark.sql(statement)
    if not result.columns:
        return []
    return [row[0] for row in result.select(sql.to_json(sql.struct("*"), JSON_OPTIONS)).collect()]


def main() -> None:
    settings = {
        "spark.driver.host": "127.0.0.1",
        "spark.driver.bindAddress": "127.0.0.1",
        # The JVM's life is too short for its optimizing compiler to pay.
        "spark.driver.extraJavaOptions": f"-Duser.timezone={sys.argv[1]} -XX:TieredStopAtLevel=1",
        "spark.sql.session.timeZone": "UTC",
        "spark.sql.orc.filterPushdown": "true",
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
    }
    spark = SparkSession.builder.master("local[1]").config(map=settings).getOrCreate()
    for line in sys.stdin:
        try:
            print(json.dumps({"Rows": run(spark, json.loads(line))}), flush=True)
        except PySparkException as error:
            print(json.dumps({"Error": str(error)}), flush=True)
    spark.stop()


if __name__ == "__main__":
    main()
