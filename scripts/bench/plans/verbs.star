# One verb, between two printed lines. peers/verbs.py is the same in Polars.

verb, source = param("verb", ""), param("source", "", path = True)
UNIT = ["claim", "model", "item"]

def touched(t):
    """Counts every column, since a verb puts off work on those that nothing reads."""
    t.summarize(**{name: (name, "count") for name in t.columns})
    return t

def regex(_):
    scored = grade(read(source), graders.regex(r"The answer is (\d+)"))
    return scored.summarize(by = ["claim"], x = ("score", "mean"))

VERBS = {
    "where": lambda t: t.where(arm = "control"),
    "group-mean": lambda t: t.summarize(by = ["claim", "model", "arm"], x = ("latency_ms", "mean")),
    "group-many": lambda t: t.summarize(by = UNIT, x = ("latency_ms", "mean")),
    "group-max": lambda t: t.summarize(by = ["claim", "model"], x = ("latency_ms", "max")),
    "group-median": lambda t: t.summarize(by = ["claim", "model"], x = ("latency_ms", "median")),
    "distinct": lambda t: t.distinct(*UNIT),
    "sort-number": lambda t: t.sort("-latency_ms"),
    "sort-texts": lambda t: t.sort("item", "claim"),
    "sort-unique": lambda t: t.sort("id"),
    "join-small": lambda t: t.join(right, on = "item", how = "left"),
    "join-unique": lambda t: t.join(right, on = "id", how = "left"),
    "pivot": lambda t: t.pivot(by = UNIT + ["repeat"], names = "arm", values = "latency_ms"),
    "unpivot": lambda t: t.unpivot(["repeat", "input_tokens"], names = "name", values = "x"),
    "sample": lambda t: t.sample(len(t) // 10, seed = 1),
    "lambda": lambda t: t.derive(x = lambda r: r.latency_ms / r.input_tokens),
    "read-csv": lambda _: read(source),
    "read-csv-long": lambda _: read(source),
    "regex": regex,
}

rows = None if verb.startswith("re") else touched(read(source))
right = None
if verb == "join-small":
    right = touched(rows.summarize(by = ["item"], x = ("latency_ms", "mean")))
if verb == "join-unique":
    right = touched(rows.sort("latency_ms").select("id", "repeat").rename(x = "repeat"))

print("ready")
result = touched(VERBS[verb](rows))
print(len(result), 0 if verb == "sample" else result[-1][result.columns[-1] if "x" in result or verb == "pivot" else "latency_ms"])
