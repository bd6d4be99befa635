"""Write traces as CSV. Usage: csv_inputs.py short|long TRACES.parquet OUT.csv

Each row gets a unique id, in no order. Only the long file has the outputs.
"""

import sys

import polars as pl

kind, source, target = sys.argv[1:]
traces = pl.read_parquet(source).unnest("usage")
traces = traces.with_columns(id=pl.format("call-{}", pl.int_range(pl.len()).shuffle(seed=1)))
(traces if kind == "long" else traces.drop("output", "error", "target", "output_tokens")).write_csv(target)
