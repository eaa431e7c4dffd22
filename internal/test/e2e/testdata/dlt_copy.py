"""Copies the table orders with dlt, in the way that its guide to performance advises: dlt_copy.py FROM TO.

Each end is a database's URL or a CSV path. Rows travel as Arrow tables, and reach PostgreSQL by COPY.
"""
import glob
import os
import shutil
import sys

os.environ.update(RUNTIME__DLTHUB_TELEMETRY="false", DATA_WRITER__FILE_MAX_ITEMS="100000", NORMALIZE__WORKERS="2",
                  LOAD__WORKERS="2", DATA_WRITER__DISABLE_COMPRESSION="true")

import dlt
import pyarrow as pa
import pyarrow.csv
from dlt.sources.sql_database import sql_table

COLUMNS = {
    "id": pa.int64(), "customer_id": pa.int32(), "quantity": pa.int32(), "amount": pa.decimal128(12, 2), "weight_kg": pa.float64(),
    "status": pa.string(), "customer_name": pa.string(), "address": pa.string(), "note": pa.string(), "ship_date": pa.date32(),
    "created_at": pa.timestamp("us"), "is_paid": pa.bool_(),
}


def read(source):
    if "://" in source:
        return sql_table(source.replace("mysql:", "mysql+pymysql:").replace("postgresql:", "postgresql+psycopg2:"), "orders",
                         backend="connectorx", chunk_size=100_000, reflection_level="full_with_precision",
                         backend_kwargs={"conn": source})
    batches = pyarrow.csv.open_csv(
        source, pyarrow.csv.ReadOptions(column_names=list(COLUMNS), block_size=16 << 20), pyarrow.csv.ParseOptions(newlines_in_values=True),
        pyarrow.csv.ConvertOptions(column_types=COLUMNS, null_values=[""], strings_can_be_null=True, quoted_strings_can_be_null=False,
                                   true_values=["t"], false_values=["f"]))
    return dlt.resource((batch for batch in batches), name="orders")


def main(source, target):
    shutil.rmtree("dlt", ignore_errors=True)
    if target.startswith("postgresql:"):
        destination, dataset, files = dlt.destinations.postgres(target), "public", "csv"
    elif target.startswith("mysql:"):
        destination = dlt.destinations.sqlalchemy(target.replace("mysql:", "mysql+pymysql:"))
        dataset, files = target.rsplit("/", 1)[1], "parquet"
    else:
        destination, dataset, files = dlt.destinations.filesystem(os.path.abspath("dlt/files")), "out", "csv"
    pipeline = dlt.pipeline("orders", "dlt", destination=destination, dataset_name=dataset)
    pipeline.run(read(source), loader_file_format=files)
    for number, path in enumerate(glob.glob("dlt/files/out/orders/*")):
        os.rename(path, f"{target}{number}")


if __name__ == "__main__":
    main(*sys.argv[1:])
