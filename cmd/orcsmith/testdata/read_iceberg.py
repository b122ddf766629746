"""Reads an Iceberg table with pyiceberg, for the interop tests.

usage: read_iceberg.py METADATA [FILTER...]

Prints JSON: the rows, spelled as internal/harness/peers spells them, and for each filter
the number of files planned and of rows found.
"""

import datetime
import decimal
import json
import math
import os
import struct
import sys

from pyiceberg.table import StaticTable

EPOCH = datetime.datetime(1970, 1, 1, tzinfo=datetime.UTC)


def spell(value: object) -> str:
    match value:
        case None:
            return "N"
        case int():
            return str(int(value))
        case float():
            return "NaN" if math.isnan(value) else str(struct.unpack("q", struct.pack("d", value))[0])
        case decimal.Decimal():
            return str(int(f"{value:f}".replace(".", "")))
        case str():
            return spell(value.encode())
        case bytes():
            return "x" + value.hex()
        case datetime.datetime():
            since = value.replace(tzinfo=datetime.UTC) - EPOCH
            return f"{since.days * 86400 + since.seconds}.{since.microseconds * 1000}"
        case datetime.date():
            return str((value - EPOCH.date()).days)
        case dict():
            return spell(list(value.values()))
        case tuple():  # an entry of a map
            return ",".join(map(spell, value))
        case list():
            return "(" + "".join(spell(member) + "," for member in value) + ")"
    raise TypeError(value)


def main() -> None:
    s3 = {
        "s3.endpoint": os.environ.get("AWS_ENDPOINT_URL"),
        "s3.region": os.environ.get("AWS_REGION"),
        "s3.access-key-id": os.environ.get("AWS_ACCESS_KEY_ID"),
        "s3.secret-access-key": os.environ.get("AWS_SECRET_ACCESS_KEY"),
    }
    table = StaticTable.from_metadata(sys.argv[1], {key: value for key, value in s3.items() if value})
    scans = [table.scan(row_filter=text) for text in sys.argv[2:]]
    report = {
        "rows": [spell(row) for row in table.scan().to_arrow().to_pylist()],
        "filters": [{"files": len(list(scan.plan_files())), "rows": len(scan.to_arrow())} for scan in scans],
        "snapshots": len(table.snapshots()),
    }
    json.dump(report, sys.stdout)


if __name__ == "__main__":
    main()
