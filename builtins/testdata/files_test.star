def test_write_and_read_round_trip_every_format():
    t = table([{"id": "007", "n": 9007199254740993, "x": 0.1, "ok": True, "q": "=1+1\n\"é\""}, {"id": "8", "n": None, "x": 2.0, "ok": False, "q": "-8"}])
    for name in ["t.parquet", "t.jsonl", "t.json", "t.csv", "t.tsv", "t.jsonl.gz", "t.csv.zst"]:
        t.write(name)
        assert.eq(read(name).rows(), t.rows())

def test_write_overwrites_source_file():
    table([{"n": n} for n in range(100)]).write("same.parquet")
    t = read("same.parquet")
    t.head(3).write("same.parquet")
    assert.eq(read("same.parquet")["n"], [0, 1, 2])
    assert.eq(t["n"][-1], 99)

def test_read_applies_options():
    table([{"a": 1, "b": 2}]).write("plain.csv")
    assert.eq(read("plain.csv", text = "a").rows(), [{"a": "1", "b": 2}])
    assert.eq(read("plain.csv", skip = 1, columns = ["x", "y"], quotes = False).rows(), [{"x": 1, "y": 2}])

def test_read_errors_suggest_a_fix():
    table([{"a": 1}]).write("folder/scores.csv")
    assert.fails(lambda: read("folder/score.csv"), "did you mean")
    assert.fails(lambda: read("folder"), "is a directory; name its files with a glob")
    assert.fails(lambda: read("folder/*.jsonl"), "no file matches")
    assert.fails(lambda: read("folder/scores.csv", format = "cvs"), "csv")
    assert.fails(lambda: read("folder/scores.csv", text = ["b"]), 'column "b"')
    assert.fails(lambda: table([{"a": 1}]).write("t.txt"), "end its name with .parquet")
