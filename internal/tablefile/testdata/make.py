"""Write the fixtures with other libraries, or check that those libraries read the copies written by evalsh identically.

Usage: python make.py            (needs pyarrow, duckdb, polars and openpyxl)
       python make.py check DIR  (DIR contains each Parquet fixture, rewritten by evalsh)
"""
import datetime as dt
import sys
import uuid
from decimal import Decimal
from pathlib import Path

import duckdb
import openpyxl
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq

FIXTURE_DIRECTORY = Path(__file__).parent


def build_common_table() -> pa.Table:
    """Return three rows of the types that pyarrow, DuckDB and Polars all support. The middle row is null."""
    def build_column(first: object, last: object, kind: pa.DataType) -> pa.Array:
        return pa.array([first, None, last], kind)

    turn = pa.struct([("role", pa.string()), ("tokens", pa.list_(pa.int64()))])
    return pa.table({
        "text": build_column("naïve", "", pa.string()),
        "small": build_column(-128, 127, pa.int8()),
        "count": build_column(0, 2**32 - 1, pa.uint32()),
        "id": build_column(2**53 + 1, -(2**63), pa.int64()),
        "hash": build_column(1, 2**64 - 1, pa.uint64()),
        "half": build_column(0.5, -2.25, pa.float32()),
        "score": build_column(0.1, 1e300, pa.float64()),
        "ok": build_column(True, False, pa.bool_()),
        "arm": build_column("control", "control", pa.string()).dictionary_encode(),
        "day": build_column(dt.date(2024, 2, 29), dt.date(1969, 12, 31), pa.date32()),
        "at": build_column(dt.datetime(2024, 2, 29, 1, 2, 3, 4), dt.datetime(2500, 1, 1), pa.timestamp("us", "UTC")),
        "local": build_column(dt.datetime(1969, 12, 31, 23, 59, 59, 999000), dt.datetime(2024, 1, 1), pa.timestamp("us")),
        "cost": build_column(Decimal("1.10"), Decimal("-0.01"), pa.decimal128(9, 2)),
        "exact": build_column(Decimal("12345678901234567890.123"), Decimal("-1.000"), pa.decimal128(30, 3)),
        "roomy": build_column(Decimal("0.125"), Decimal("7.000"), pa.decimal128(30, 3)),
        "raw": build_column(b"\xff\x00", b"", pa.binary()),
        "grid": build_column([[1, None], [], None], [], pa.list_(pa.list_(pa.int64()))),
        "turns": build_column([{"role": "user", "tokens": [1, 2]}, None], [{"role": None, "tokens": None}], pa.list_(turn)),
        "usage": build_column({"z": 1, "a": None}, {"z": None, "a": "x"}, pa.struct([("z", pa.int64()), ("a", pa.string())])),
    })


def build_rare_table() -> pa.Table:
    return pa.table({
        "tags": pa.array([[("b", 1), ("a", None)], None, []], pa.map_(pa.string(), pa.int64())),
        "votes": pa.array([[(1, "x")], None, []], pa.map_(pa.int64(), pa.string())),
        "clock": pa.array([dt.time(1, 2, 3, 4000), None, dt.time(23, 59, 59)], pa.time32("ms")),
        "nanos": pa.array([1, None, -1], pa.timestamp("ns")),
        "uuid": pa.array([uuid.UUID(int=1).bytes, None, uuid.UUID(int=2**128 - 1).bytes], pa.uuid()),
        "nothing": pa.nulls(3),
        "tiny": pa.array([1.5, None, -0.25], pa.float16()),
    })


def build_paged_table() -> pa.Table:
    rows = range(300)
    return pa.table({
        "n": [i * i for i in rows],
        "x": [i / 4 for i in rows],
        "s": [None if i % 7 == 0 else f"row {i}" for i in rows],
        "b": [i % 3 == 0 for i in rows],
        "l": [list(range(i % 3)) for i in rows],
    })


def write_workbook() -> None:
    book = openpyxl.Workbook()
    sheet = book.active
    for row in (["Scores for March"], [], ["id", "group", "score", "ok", "day", "note"],
                ["007", "a", 1, True, dt.date(2024, 2, 29), "=1+1"], [8, None, 0.5, False, dt.datetime(2024, 3, 1, 12, 30), None]):
        sheet.append(row)
    sheet["F4"].data_type = "s"
    sheet["A5"].number_format = "000"
    sheet.merge_cells("B4:B5")
    book.save(FIXTURE_DIRECTORY / "openpyxl.xlsx")


def write_fixtures() -> None:
    rows = build_common_table()
    pq.write_table(rows, FIXTURE_DIRECTORY / "common.pyarrow.parquet", store_schema=False)
    pl.DataFrame(rows).write_parquet(FIXTURE_DIRECTORY / "common.polars.parquet")
    duckdb.from_arrow(rows).write_parquet(str(FIXTURE_DIRECTORY / "common.duckdb.parquet"))
    pq.write_table(build_rare_table(), FIXTURE_DIRECTORY / "rare.pyarrow.parquet", store_schema=False)
    small = {"store_schema": False, "write_statistics": False, "row_group_size": 200, "data_page_size": 400, "write_batch_size": 20}
    deltas = {"n": "DELTA_BINARY_PACKED", "x": "BYTE_STREAM_SPLIT", "s": "DELTA_BYTE_ARRAY"}
    codecs: dict[str, dict[str, object]] = {
        "gzip": {"dictionary_pagesize_limit": 200},
        "brotli": {"use_dictionary": False, "data_page_version": "2.0", "column_encoding": deltas},
        "lz4": {"use_dictionary": False, "column_encoding": {"s": "DELTA_LENGTH_BYTE_ARRAY"}},
        "none": {"use_dictionary": False, "write_page_checksum": True},
    }
    for codec, options in codecs.items():
        pq.write_table(build_paged_table(), FIXTURE_DIRECTORY / f"paged.{codec}.parquet", compression=codec, **small, **options)
    write_workbook()


def read_with_each_library(path: Path, name: str) -> list[object]:
    arrow = pq.read_table(path, columns=[name])[name]
    duck = duckdb.sql(f'SELECT "{name}"::VARCHAR FROM read_parquet($1)', params=[str(path)])
    return [arrow.to_pylist(), duck.fetchall(), pl.read_parquet(path, columns=[name])[name].to_list()]


def check_copies(directory: Path) -> None:
    for original in sorted(FIXTURE_DIRECTORY.glob("*.parquet")):
        copy = directory / original.name
        for name in pq.read_schema(original).names:
            got, expected = read_with_each_library(copy, name), read_with_each_library(original, name)
            assert got == expected, f"{original.name}: {name}: {got} != {expected}"
        assert pq.read_schema(copy).names == pq.read_schema(original).names


if __name__ == "__main__":
    check_copies(Path(sys.argv[2])) if sys.argv[1:2] == ["check"] else write_fixtures()
