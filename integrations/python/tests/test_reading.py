"""The usual calls of each library. cmd/orcsmith/python_interop_test.go tries random filters."""

from __future__ import annotations

import datetime
import pickle
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import duckdb
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.dataset as pads
import pytest
from support import CALLS, cli, load, query

import orcsmith

LONG = pc.field("duration") > 2000


@pytest.fixture(scope="module")
def rows(calls: Path) -> pa.Table:
    rows = query(calls, "--select", "*,day")
    assert rows.filter(LONG)
    return rows


@pytest.fixture
def ds(calls: Path) -> orcsmith.Dataset:
    return orcsmith.dataset(calls)


def scanned(ds: orcsmith.Dataset) -> orcsmith.ScanStats:
    assert ds.last_scan
    return ds.last_scan


USES: dict[str, Callable[[Any], Any]] = {
    "all": lambda d: d.to_table(),
    "some": lambda d: d.to_table(columns=["radio", "msisdn", "radio"], filter=LONG),
    "no rows": lambda d: d.to_table(filter=pc.field("msisdn") == 1),
    "no columns": lambda d: d.to_table(columns=[], filter=LONG).shape,
    "computed": lambda d: d.to_table(
        columns={"sum": pc.field("bytes_up") + pc.field("bytes_down")}, filter=LONG
    ),
    "function": lambda d: d.to_table(["seq_no"], (pc.utf8_lower(pc.field("radio")) == "umts") | LONG),
    "position": lambda d: d.to_table(["msisdn"], pc.field(2) == 3),
    "day": lambda d: d.to_table(["msisdn"], pc.field("day") == datetime.date(2026, 3, 3)),
    "batches": lambda d: pa.Table.from_batches(d.to_batches(["imsi"], LONG, use_threads=False)),
    "batch size": lambda d: max(len(batch) for batch in d.to_batches(["imsi"], batch_size=1000)),
    "head": lambda d: (d.head(0), d.head(5), d.head(7, ["imsi"], LONG), d.head(CALLS + 1, ["qci"])),
    "count": lambda d: (d.count_rows(), d.count_rows(LONG)),
    "take": lambda d: d.take([5, 150_000, 2], columns=["imsi"]),
    "scanner": lambda d: (d.scanner(["imsi"], LONG).to_table(), d.scanner(["qci"]).head(3)),
    "filter": lambda d: (
        d.filter(LONG).filter(pc.field("qci") == 9).to_table(["imsi"], pc.field("seq_no") < 3)
    ),
    "sort": lambda d: d.filter(LONG).sort_by("bytes_down").to_table(["bytes_down"]),
    "join": lambda d: d.filter(LONG).join(d.filter(LONG), "session_id", right_suffix="2").count_rows(),
    "pickle": lambda d: (pickle.loads(pickle.dumps(d)) if isinstance(d, orcsmith.Dataset) else d).head(3),
    "polars": lambda d: pl.scan_pyarrow_dataset(d).filter(pl.col("qci") == 9).select("plan").collect().rows(),
}


@pytest.mark.parametrize("use", USES)
def test_it_acts_as_a_dataset_in_memory(ds: orcsmith.Dataset, rows: pa.Table, use: str) -> None:
    assert USES[use](ds) == USES[use](pads.dataset(rows))


def test_other_ways_out(ds: orcsmith.Dataset, rows: pa.Table, tmp_path: Path) -> None:
    assert pa.table(ds) == rows
    assert ds.to_pandas(["plan", "event_time"], LONG).equals(
        rows.filter(LONG).select(["plan", "event_time"]).to_pandas()
    )
    pads.write_dataset(ds.filter(LONG), tmp_path, format="arrow")
    assert pads.dataset(tmp_path, format="arrow").count_rows() == len(rows.filter(LONG))


def test_arrows_own_engine_fails_and_does_not_crash(ds: orcsmith.Dataset, rows: pa.Table) -> None:
    for use in [
        lambda: pads.Scanner.from_dataset(ds).to_table(),
        lambda: pads.dataset([ds, ds]).to_table(),
        lambda: pads.dataset([ds, ds]).count_rows(),
        lambda: rows.join(ds, "msisdn"),
        lambda: pads.Dataset.scanner(ds),
        lambda: ds.get_fragments(),
        lambda: ds.replace_schema(ds.schema),
    ]:
        with pytest.raises((NotImplementedError, OSError), match="cannot scan an orcsmith dataset"):
            use()  # type: ignore[no-untyped-call]
    assert ds.partition_expression.equals(pc.scalar(True))


@pytest.mark.parametrize("dictionaries", [False, True])
def test_duckdb(calls: Path, rows: pa.Table, dictionaries: bool) -> None:
    connection = duckdb.connect()
    connection.register("ours", orcsmith.dataset(calls, dictionaries=dictionaries))
    connection.register("theirs", rows)
    for sql in 2 * [
        "SELECT region, ip_address[:4], close_cause, sum(charge) FROM {0} GROUP BY ALL",
        "SELECT count(*) FROM {0}",
        "SELECT day, count(*) FROM {0} WHERE day > '2026-03-02' AND radio = 'UMTS' GROUP BY ALL",
        "SELECT count(*) FROM {0} a JOIN {0} b USING (session_id) WHERE a.seq_no = 1 AND b.duration > 2000",
        "SELECT * FROM {0} WHERE msisdn = (SELECT max(msisdn) FROM {0})",
        "SELECT msisdn, rank() OVER (ORDER BY bytes_up) FROM {0} WHERE duration > 2000",
    ]:
        ours, theirs = (
            connection.sql(sql.format(name)).order("ALL").fetchall() for name in ("ours", "theirs")
        )
        assert ours == theirs
        assert ours


def test_dictionaries_suit_pandas(calls: Path, rows: pa.Table) -> None:
    columns = ["radio", "ip_address", "iccid"]
    for test in None, pc.field("msisdn") == rows["msisdn"][0]:
        frame = orcsmith.dataset(calls, dictionaries=True).to_pandas(columns, test)
        assert {str(dtype) for dtype in frame.dtypes} == {"category"}
        assert frame.to_dict("list") == pads.dataset(rows).to_table(columns, test).to_pydict()


def test_polars(ds: orcsmith.Dataset, rows: pa.Table) -> None:
    uses: list[Callable[[pl.LazyFrame], pl.LazyFrame]] = [
        lambda f: f.select(pl.len()),
        lambda f: f.head(20).filter(pl.col("seq_no") == 2),
        lambda f: f.filter(pl.col("seq_no") == 2).head(20),
        lambda f: f.filter(pl.col("msisdn") == 1),
        lambda f: f.filter(pl.col("duration") % 7 == 0, pl.col("qci").is_between(8, 9, "left")).select(
            "imsi"
        ),
        lambda f: (
            f.filter(pl.col("radio").str.contains("MT", literal=True)).group_by("day").len().sort("day")
        ),
        lambda f: (
            f.filter(pl.col("duration") > 2000).join(f.select("session_id"), "session_id").select(pl.len())
        ),
    ]
    for use in uses:
        assert use(ds.to_polars()).collect().equals(use(pl.DataFrame(rows).lazy()).collect())
    ds.to_polars().head(3).select("imsi").collect()
    assert (scanned(ds).columns, scanned(ds).rows) == (("imsi",), 3)


def test_a_lookup_reads_little(ds: orcsmith.Dataset, rows: pa.Table) -> None:
    keys = rows["msisdn"].unique()[:3].to_pylist()
    for test in (
        pc.field("msisdn").isin([*keys, *range(5000)]),
        (pc.field("msisdn") <= keys[2]) & pc.field("imsi").is_valid(),
    ):
        assert len(ds.to_table(["radio"], test)) == scanned(ds).rows < 2000
        assert scanned(ds).row_groups_read <= 3
    assert ds.count_rows() == CALLS
    assert scanned(ds).bytes_read == 0


def test_threads_share_a_dataset(ds: orcsmith.Dataset, rows: pa.Table) -> None:
    keys = rows["msisdn"].unique()[:24].to_pylist()
    with ThreadPoolExecutor(4) as pool:
        counts = list(pool.map(lambda key: ds.count_rows(pc.field("msisdn") == key), keys))
    assert counts == [len(rows.filter(pc.field("msisdn") == key)) for key in keys]


def test_a_dataset_stays_on_its_snapshot(tmp_path: Path) -> None:
    table = load(tmp_path, pa.table({"id": [1]}))
    first = orcsmith.dataset(table)
    between = datetime.datetime.now(datetime.timezone(datetime.timedelta(hours=2)))
    load(tmp_path, pa.table({"id": [2], "added": ["x"]}), "--append")
    cli("compact", table)
    first.close()
    for old in first, orcsmith.dataset(table, 1), orcsmith.dataset(table, between):
        assert (old.snapshot, old.to_table().to_pylist()) == (1, [{"id": 1}])
    assert orcsmith.dataset(table).to_table().to_pydict() == {"id": [1, 2], "added": [None, "x"]}
    cli("vacuum", table, "--older-than", "0s")
    with pytest.raises(orcsmith.OrcsmithError, match="vacuumed"):
        first.to_table()


def test_a_row_larger_than_the_shared_memory(tmp_path: Path) -> None:
    rows = pa.table({"id": [1, 2, 3], "text": ["a", "b" * (33 << 20), "c"]})
    assert orcsmith.dataset(load(tmp_path, rows)).to_table() == rows


def test_mistakes_name_the_fix(ds: orcsmith.Dataset, tmp_path: Path) -> None:
    with pytest.raises(orcsmith.OrcsmithError, match="no column 'nope'; it has record_type"):
        ds.to_batches(filter=pc.field("nope") == 1)
    with pytest.raises(pa.ArrowNotImplementedError):
        ds.to_batches(filter=pc.field("msisdn") == "1")
    with pytest.raises(TypeError, match="colums"):
        ds.to_table(colums=["msisdn"])
    with pytest.raises(orcsmith.OrcsmithError, match=tmp_path.name):
        orcsmith.dataset(tmp_path)
