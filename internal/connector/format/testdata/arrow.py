"""The other side of the tests: `write FOLDER` makes files with pyarrow, and `check FILE...` reads waybill's."""

import datetime as dt
import json
import random
import sys
from decimal import Context, Decimal, setcontext

import pyarrow as pa
import pyarrow.orc as orc
import pyarrow.parquet as pq

setcontext(Context(prec=80))
ROWS = 3000
pick = random.Random(8)


def column(edges, usual, kind):
    """Edge values, then a stretch of each shape that the run-length codes have, with some NULLs."""
    values = list(edges) + [None] + [usual()] * 7 + [usual()] * 300
    while len(values) < ROWS:
        values.append(None if 1000 < len(values) < 1200 or pick.random() < 0.05 else usual())
    return pa.array(values, kind)


def integers():
    values = list(range(600)) + list(range(0, -60000, -100))
    values += sorted(pick.randrange(10**9) for _ in range(400)) + sorted((pick.randrange(10**6) for _ in range(400)), reverse=True)
    values += [10**12 if pick.random() < 0.02 else pick.randrange(-50, 50) for _ in range(ROWS - len(values))]
    return pa.array(values, pa.int64())


def moment():
    return dt.datetime(1900, 1, 1) + dt.timedelta(seconds=pick.randrange(2**32), microseconds=pick.choice([0, 500000, 120, pick.randrange(10**6)]))


def signed(bits, kind):
    most = 2 ** (bits - 1)
    return column([-most, most - 1, 0], lambda: pick.randrange(-most, most), kind)


def decimals(precision, scale, kind=pa.decimal128):
    most = 10**precision - 1
    scaled = lambda n: Decimal(n).scaleb(-scale)
    return column(map(scaled, [most, -most, 0, -1]), lambda: scaled(pick.randrange(-most, most) // 10 ** pick.randrange(precision)), kind(precision, scale))


EDGES = [dt.datetime(1970, 1, 1), dt.datetime(1969, 12, 31, 23, 59, 58, 500000), dt.datetime(1969, 12, 31, 23, 59, 59, 999), dt.datetime(2015, 1, 1), dt.datetime(2024, 3, 10, 2, 30)]
COMMON = pa.table({
    "id": pa.array(range(1, ROWS + 1), pa.int32()),
    "shapes": integers(),
    "flag": column([], lambda: pick.random() < 0.5, pa.bool_()),
    "tiny": signed(8, pa.int8()), "small": signed(16, pa.int16()), "medium": signed(32, pa.int32()), "large": signed(64, pa.int64()),
    "single": column([float("inf"), -0.25], lambda: pick.randrange(2**20) / 64, pa.float32()),
    "double": column([float("-inf"), 1.7976931348623157e308], pick.random, pa.float64()),
    "money": decimals(9, 2), "amount": decimals(18, 6), "precise": decimals(38, 18), "whole": decimals(20, 0),
    "word": column(["", "张伟😀"], lambda: pick.choice(["red", "green", "greenish"]), pa.string()),
    "text": column(["a\nb\x00", "long " * 60000], lambda: "%x" % pick.getrandbits(pick.randrange(1, 200)), pa.string()),
    "binary": column([b"", b"\x00\xff"], lambda: pick.randbytes(pick.randrange(9)), pa.binary()),
    "day": column([dt.date(1, 1, 1), dt.date(9999, 12, 31), dt.date(1582, 10, 10)], lambda: moment().date(), pa.date32()),
    "wall": column(EDGES, moment, pa.timestamp("us")),
    "instant": column(EDGES, moment, pa.timestamp("us", "UTC")),
    "nothing": pa.nulls(ROWS, pa.string()),
})
PARQUET_ONLY = pa.table({
    "clock": column([dt.time(23, 59, 59, 999999)], lambda: moment().time(), pa.time64("us")),
    "clock_ms": column([], lambda: moment().time().replace(microsecond=5000), pa.time32("ms")),
    "wall_ms": column([dt.datetime(9999, 12, 31)], lambda: moment().replace(microsecond=7000), pa.timestamp("ms")),
    "wall_ns": column(EDGES, moment, pa.timestamp("ns")),
    "unsigned": column([2**32 - 1], lambda: pick.getrandbits(32), pa.uint32()),
    "huge": column([2**64 - 1], lambda: pick.getrandbits(64), pa.uint64()),
    "wide": decimals(60, 10, pa.decimal256),
    "fixed": column([], lambda: pick.randbytes(3), pa.binary(3)),
    "required": pa.array(range(ROWS)),
})


def spell(value):
    if isinstance(value, bytes):
        return value.hex()
    if isinstance(value, (dt.datetime, dt.time)):
        return value.replace(tzinfo=None).isoformat(timespec="microseconds")
    if isinstance(value, Decimal):
        return format(value, "f")
    if isinstance(value, float):
        return value.hex()
    return None if value is None else str(value).lower() if isinstance(value, bool) else str(value)


def spelled(table):
    plain = lambda c: c.cast(pa.timestamp("us")) if pa.types.is_timestamp(c.type) else c
    return {name: [spell(v) for v in plain(table[name]).to_pylist()] for name in table.column_names}


def write(folder):
    every = pa.Table.from_arrays(COMMON.columns + PARQUET_ONLY.columns, COMMON.column_names + PARQUET_ONLY.column_names)
    every = every.cast(every.schema.set(len(every.schema) - 1, pa.field("required", pa.int64(), nullable=False)))
    json.dump(spelled(every), open(f"{folder}/values.json", "w"))

    def parquet(name, **options):
        pq.write_table(every, f"{folder}/{name}.parquet", row_group_size=1000, data_page_size=2000, write_batch_size=100, **options)

    def encoded(encoding, *names):
        return {name: encoding for name in names}

    for codec in ["none", "snappy", "gzip", "zstd", "lz4", "brotli"]:
        parquet(codec, compression=codec)
        parquet(codec + "-v2", compression=codec, data_page_version="2.0", use_dictionary=False, write_page_checksum=True)
    parquet("int96", use_deprecated_int96_timestamps=True)
    parquet("integer-decimals", store_decimal_as_integer=True, dictionary_pagesize_limit=500)
    parquet("delta", use_dictionary=False, column_encoding=encoded("DELTA_BINARY_PACKED", "id", "shapes", "tiny", "medium", "large", "day", "wall", "huge")
            | encoded("DELTA_BYTE_ARRAY", "word", "precise", "fixed", "nothing") | encoded("DELTA_LENGTH_BYTE_ARRAY", "text", "binary") | encoded("RLE", "flag"))
    parquet("split", use_dictionary=False, column_encoding=encoded("BYTE_STREAM_SPLIT", "single", "double", "medium", "large", "amount"))

    for codec in ["uncompressed", "zlib", "snappy", "zstd", "lz4"]:
        for version in ["0.11", "0.12"]:
            for dictionary in [0.0, 1.0]:
                orc.write_table(COMMON, f"{folder}/{codec}-{version}-{dictionary}.orc", compression=codec, file_version=version,
                                dictionary_key_size_threshold=dictionary, stripe_size=50000, batch_size=700)

    for name, table in {
        "nested": pa.table({"tags": [[1], [2, 3]], "place": [{"x": 1, "y": 2}, None], "id": [1, 2]}),
        "nanos": pa.table({"at": pa.array([1_000_000_499, -1_000_000_501, -1_000], pa.timestamp("ns"))}),
        "empty": COMMON.slice(0, 0),
    }.items():
        pq.write_table(table, f"{folder}/{name}.special-parquet")
        orc.write_table(table, f"{folder}/{name}.special-orc")
    halves = pa.array([1.5, -2.0**-24, float("inf")], pa.float32()).cast(pa.float16())
    pq.write_table(pa.table({"v": pa.nulls(3), "half": halves}), f"{folder}/untyped.special-parquet")
    pq.write_table(pa.table({"v": ["a"]}), f"{folder}/typed.special-parquet")


def check(paths):
    for path in paths:
        got = pq.read_table(path, page_checksum_verification=True) if path.endswith(".parquet") else orc.read_table(path)
        if "hive" in path or path.endswith(".orc"):  # which have only a clock's time
            assert got["instant"].type.tz is None, path
            got = got.drop_columns("instant").append_column("instant", got["instant"].cast(COMMON["instant"].type))
        for name, want in spelled(COMMON).items():
            kind, wanted = got[name].type, COMMON[name].type
            assert kind == wanted or pa.types.is_timestamp(kind) and kind.tz == wanted.tz, f"{path}: {name} is {kind}"
            for row, (a, b) in enumerate(zip(spelled(got.select([name]))[name], want, strict=True)):
                assert a == b, f"{path}: row {row + 1} of {name} is {a}, not {b}"
        if path.endswith(".parquet"):
            assert pq.read_table(path, filters=[("id", ">", ROWS - 2), ("tiny", ">=", -128)]).num_rows > 0, f"{path}: its statistics hide rows"
            assert ("INT96" in str(pq.ParquetFile(path).schema).upper()) == ("hive" in path), path
    print(len(paths), "files")


write(sys.argv[2]) if sys.argv[1] == "write" else check(sys.argv[2:])
