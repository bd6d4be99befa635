BIG = (1 << 53) + 1

def make_people():
    return table([
        {"id": "a", "arm": "control", "score": 1.0, "usage": {"tokens": 30, "ms": 2}},
        {"id": "b", "arm": "control", "score": None, "usage": {"tokens": 10, "ms": 4}},
        {"id": "c", "arm": "treatment", "score": 0.5, "usage": None},
        {"id": "d", "arm": "treatment", "score": 0.0, "usage": {"tokens": 20, "ms": 4}},
    ])

def test_table_supports_indexing():
    t = make_people()
    assert.eq((len(t), t.columns), (4, ["id", "arm", "score", "usage"]))
    assert.eq(t["usage.tokens"], [30, 10, None, 20])
    assert.eq((t[0].score, t[0]["score"], t[-1].id, t[1]["usage.ms"]), (1.0, 1.0, "d", 4))
    for part in [lambda x: x[1:3], lambda x: x[-2:], lambda x: x[::-1], lambda x: x[::2], lambda x: x[3:1], lambda x: x[:9]]:
        assert.eq(part(t)["id"], part(t["id"]))
    assert.eq([r.id for r in t], ["a", "b", "c", "d"])
    assert.eq(("score" in t, "usage.ms" in t[0], "cost" in t[0]), (True, True, False))
    assert.fails(lambda: t[4], "got 4, which is out of range for 4 rows")
    assert.fails(lambda: t["scor"], 'did you mean "score"')
    assert.fails(lambda: t[0].scor, 'did you mean "score"')
    assert.fails(lambda: t["usage.token"], 'did you mean "usage.tokens"')
    assert.fails(lambda: t.score, r'write t\["score"\]')

def test_row_converts_to_native_value():
    t = make_people()
    assert.eq(dict(t[2]), {"id": "c", "arm": "treatment", "score": 0.5, "usage": None})
    assert.eq(json.decode(json.encode(t[0])), t.rows()[0])
    assert.eq(json.encode(t), json.encode(t.rows()))
    assert.eq(table([r for r in t]), t)
    assert.eq(table({name: t[name] for name in t.columns}), t)
    assert.eq((t[0] == make_people()[0], t[0] == t[1]), (True, False))
    assert.eq((t[0].get("cost"), t[0].get("id", "x")), (None, "a"))
    assert.ne(t, t.sort("-id"))
    t[0].usage["tokens"] = 0
    assert.eq(t, make_people())

def test_row_remains_valid_after_callback():
    kept = []
    make_people().where(lambda r: kept.append(r))
    assert.eq([r.id for r in kept], ["a", "b", "c", "d"])

def test_table_rejects_invalid_rows():
    assert.fails(lambda: table([{"a": 1}, 2]), "row 1: got int, expected dict")
    assert.fails(lambda: table({"a": 1}), "expected a list")
    assert.fails(lambda: table({"a": [1], "b": [1, 2]}), 'column "b" has 2 values, expected 1')
    assert.fails(lambda: table([{}]), "every row is empty")

def test_table_preserves_values_and_types():
    for wrap in [lambda x: x, lambda x: [x], lambda x: {"k": [{"n": x}]}]:
        values = [wrap(BIG), wrap(0.5)]
        assert.eq(table({"x": values})["x"], values)
        assert.eq(concat([table({"x": [v]}) for v in values])["x"], values)
    assert.eq(repr(table({"x": [1, "1", True]})["x"]), '[1, "1", True]')

def test_where_filters_rows():
    t = make_people()
    assert.eq(t.where(arm = "control", id = ["b", "c"])["id"], ["b"])
    assert.eq(t.where(score = None)["id"], ["b"])
    assert.eq(t.where(score = 1)["id"], ["a"])
    assert.eq(t.where(**{"usage.ms": 4})["id"], ["b", "d"])
    assert.eq(t.where(lambda r: r.score > 0, arm = "treatment")["id"], ["c"])
    assert.eq(t.where(id = []).columns, t.columns)
    assert.fails(lambda: t.where(score = "1"), "has float values, which never equal the string")
    assert.fails(lambda: t.where(lambda r: r.score > 0), "row 1")

def test_derive_adds_columns():
    t = make_people().derive(n = [1, 2, 3, 4], twice = lambda r: 2 * r.n, arm = "x")
    assert.eq(t.select("arm", "twice").rows()[3], {"arm": "x", "twice": 8})
    assert.eq(t.columns, ["id", "arm", "score", "usage", "n", "twice"])
    assert.fails(lambda: t.derive(n = [1]), "has 1 values, expected 4")
    assert.fails(lambda: t.derive(n = lambda r: len), "n: row 0: got builtin")

def test_select_drop_and_rename_change_columns():
    t = make_people()
    assert.eq(t.select(["id", "usage.ms"], "arm").columns, ["id", "usage.ms", "arm"])
    assert.eq(t.drop("usage.ms")[0].usage, {"tokens": 30})
    assert.eq(t.rename(id = "arm", arm = "id")[0].arm, "a")
    assert.eq(t.rename({"usage.ms": "ms"})["ms"], [2, 4, None, 4])
    assert.fails(lambda: t.rename(id = "item"), 'the keyword is the new name, so write item = "id"')
    assert.fails(lambda: t.rename(arm = "id"), 'two columns are named "arm"')

def test_sort_orders_rows():
    assert.eq(make_people().sort("-score")["id"], ["a", "c", "d", "b"])
    assert.eq(make_people().sort("-usage.ms", "usage.tokens")["id"], ["b", "d", "a", "c"])
    assert.eq(table({"x": ["a", None, BIG, float(BIG), [0], 0.5]}).sort("x")["x"], [0.5, float(BIG), BIG, "a", [0], None])

def test_sample_is_seeded():
    t = table({"n": range(100)})
    assert.eq(sorted(t.sample(100, seed = 3)["n"]), t["n"])
    assert.eq(t.sample(5, seed = 3), t.sample(50, seed = 3).head(5))
    assert.ne(t.sample(5, seed = 3), t.sample(5, seed = 4))
    assert.fails(lambda: t.sample(101), "n: got 101, expected 0 to 100")

def test_summarize_aggregates_groups():
    t = make_people()
    assert.eq(
        t.summarize(
            by = "arm",
            rows = "count",
            n = ("score", "count"),
            sd = ("usage.tokens", "sd"),
            q = ("score", "quantile", 0.25),
            ids = ("id", lambda ids: "".join(ids)),
            last = lambda g: g[-1].id,
        ).rows(),
        [
            {"arm": "control", "rows": 2, "n": 1, "sd": math.sqrt(200), "q": 1.0, "ids": "ab", "last": "b"},
            {"arm": "treatment", "rows": 2, "n": 2, "sd": None, "q": 0.125, "ids": "cd", "last": "d"},
        ],
    )
    assert.eq(t.head(0).summarize(n = "count", total = ("score", "sum")).rows(), [{"n": 0, "total": None}])
    assert.eq(table({"x": [1e16, 1.0, -1e16]}).summarize(total = ("x", "sum"))[0].total, 1.0)
    assert.fails(lambda: t.summarize(m = ("score", "meen")), 'did you mean "mean"')
    assert.fails(lambda: t.summarize(m = ("id", "mean")), 'column "id" has "a" in row 0, expected a number')
    assert.fails(lambda: t.summarize(m = "mean"), r"expected \(column, statistic\)")
    assert.fails(lambda: t.summarize(m = ("score", "quantile", 90)), "from 0 to 1")

def test_join_matches_keys():
    t = make_people()
    labels = table({"item": ["a", "a", "z"], "arm": ["p", "q", "r"]})
    assert.eq(t.join(labels, on = {"id": "item"}, how = "outer", suffix = "_2")["id"], ["a", "a", "b", "c", "d", "z"])
    assert.eq(t.join(table({"ms": [4], "slow": [True]}), on = {"usage.ms": "ms"})["id"], ["b", "d"])
    assert.fails(lambda: t.join(labels, on = {"id": "item"}), 'both tables have a column "arm"')
    assert.fails(lambda: t.join(labels, on = {"id": "item"}, cardinality = "m:1"), 'id = "a" is in 1 left and 2 right rows')
    assert.fails(lambda: t.join(t.select("arm"), on = "arm"), "rows would multiply")
    assert.fails(lambda: t.join(table({"id": [1]}), on = "id"), "string values on the left and int values on the right")
    assert.fails(lambda: t.join(table({"id": ["a", 1]}), on = "id"), "mixed values on the right")
    assert.fails(lambda: t.join(labels, on = "id"), 'right table: no column "id"')
    assert.fails(lambda: table({"k": [[{"n": 1}]]}).join(table({"k": [[{"n": "1"}]]}), on = "k"), "lists with different element types")
    ones = table({"k": [1] * 20000})
    assert.fails(lambda: ones.join(ones, on = "k", cardinality = "m:m"), "400000000 rows, over the limit")

def test_pivot_reshapes_table():
    t = make_people()
    assert.eq(t.pivot([], "arm", "usage.tokens", aggregate = "sum").rows(), [{"control": 40, "treatment": 20}])
    assert.fails(lambda: t.pivot([], "arm", "score"), 'rows 0 and 1 both have arm = "control"')

def test_describe_summarizes_columns():
    described = {r.column: r for r in make_people().describe()}
    assert.eq(list(described), ["id", "arm", "score", "usage.tokens", "usage.ms"])
    assert.eq([described["usage.tokens"][name] for name in ["count", "missing", "mean", "sd", "min", "median", "max"]], [3, 1, 20, 10, 10, 20, 30])
    assert.eq((described["arm"].type, described["arm"].n_distinct, described["arm"].mean), ("string", 2, None))

def test_file_backed_table_matches_in_memory_table():
    t = table([{"n": i, "group": "g%d" % (i % 7), "tags": ["t"] * (i % 3), "meta": {"x": i % 5 or None}} for i in range(40000)])
    t.write("lazy.parquet")
    for verb in [
        lambda t: t.where(group = "g3").sort("-meta.x").head(500),
        lambda t: t[16000:33000].explode("tags"),
        lambda t: t.summarize(by = "group", ns = ("n", "list"), top = ("meta.x", "max")),
        lambda t: t.join(t.select("n").sample(30000).derive(seen = True), on = "n", how = "left"),
        lambda t: concat([t, t.derive(n = 0.5)]).distinct("n"),
    ]:
        assert.eq(verb(read("lazy.parquet")), verb(t))
