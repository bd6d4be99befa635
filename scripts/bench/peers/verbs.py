"""One verb in Polars, between two printed lines. Usage: verbs.py VERB SOURCE

plans/verbs.star is the same in evalsh. Rows keep the order that evalsh promises.
"""

import sys
from collections.abc import Callable

import polars as pl

verb, source = sys.argv[1:]
UNIT = ["claim", "model", "item"]
latency = pl.col("latency_ms")
rows: pl.DataFrame
right: pl.DataFrame


def grouped(keys: list[str], statistic: pl.Expr) -> pl.DataFrame:
    return rows.group_by(keys, maintain_order=True).agg(x=statistic)


def by_lambda() -> pl.DataFrame:
    pairs = pl.struct("latency_ms", "input_tokens")
    return rows.with_columns(x=pairs.map_elements(lambda r: r["latency_ms"] / r["input_tokens"], pl.Float64))


def regex() -> pl.DataFrame:
    score = pl.col("output").str.extract(r"The answer is (\d+)") == pl.col("target")
    answered = pl.scan_parquet(source).filter(pl.col("error").is_null())
    return answered.group_by("claim").agg(x=score.mean()).sort("claim").collect(engine="streaming")


VERBS: dict[str, Callable[[], pl.DataFrame]] = {
    "where": lambda: rows.filter(arm="control"),
    "group-mean": lambda: grouped(["claim", "model", "arm"], latency.mean()),
    "group-many": lambda: grouped(UNIT, latency.mean()),
    "group-max": lambda: grouped(["claim", "model"], latency.max()),
    "group-median": lambda: grouped(["claim", "model"], latency.median()),
    "distinct": lambda: rows.unique(UNIT, keep="first", maintain_order=True),
    "sort-number": lambda: rows.sort("latency_ms", descending=True, maintain_order=True),
    "sort-texts": lambda: rows.sort("item", "claim", maintain_order=True),
    "sort-unique": lambda: rows.sort("id"),
    "join-small": lambda: rows.join(right, on="item", how="left", maintain_order="left"),
    "join-unique": lambda: rows.join(right, on="id", how="left", maintain_order="left"),
    "pivot": lambda: rows.pivot("arm", index=[*UNIT, "repeat"], values="latency_ms"),
    "unpivot": lambda: rows.unpivot(["repeat", "input_tokens"], index=[*UNIT, "arm", "latency_ms", "id"], value_name="x"),
    "sample": lambda: rows.sample(len(rows) // 10, seed=1, shuffle=True),
    "lambda": by_lambda,
    "read-csv": lambda: pl.read_csv(source),
    "read-csv-long": lambda: pl.read_csv(source),
    "regex": regex,
}

if not verb.startswith("re"):
    rows = pl.read_csv(source).rechunk()
if verb == "join-small":
    right = grouped(["item"], latency.mean())
if verb == "join-unique":
    right = rows.sort("latency_ms").select("id", x="repeat")

print("ready", flush=True)
result = VERBS[verb]()
checked = result.columns[-1] if "x" in result or verb == "pivot" else "latency_ms"
print(len(result), 0 if verb == "sample" else result[checked][-1], flush=True)
