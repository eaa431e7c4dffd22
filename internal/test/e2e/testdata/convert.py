"""`parquet TO FROM` makes Parquet of the orders in CSV, `csv TO PATTERN` does the reverse, and `ids TO` writes 3,000 rows in three row groups."""

import glob
import random
import sys

import pyarrow as pa
import pyarrow.csv as csv
import pyarrow.parquet as pq

mode, target = sys.argv[1:3]
if mode == "parquet":
    types = [pa.int64(), pa.int32(), pa.int32(), pa.decimal128(12, 2), pa.float64(), pa.string(), pa.string(), pa.string(), pa.string(), pa.date32(), pa.timestamp("us"), pa.bool_()]
    names = [f"c{i}" for i in range(len(types))]
    options = csv.ConvertOptions(column_types=dict(zip(names, types)), true_values=["t"], false_values=["f"], null_values=[""], strings_can_be_null=True, quoted_strings_can_be_null=False)
    table = csv.read_csv(sys.argv[3], csv.ReadOptions(column_names=names), csv.ParseOptions(newlines_in_values=True), options)
    pq.write_table(table, target, row_group_size=125_000)
elif mode == "csv":
    csv.write_csv(pa.concat_tables(map(pq.read_table, glob.glob(sys.argv[3]))), target, csv.WriteOptions(include_header=False))
else:
    noise = random.Random(3).randbytes
    pq.write_table(pa.table({"id": range(1, 3001), "noise": [noise(1000) for _ in range(3000)]}), target, row_group_size=1000)
