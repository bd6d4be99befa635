scored = table({"item": ["a", "b", "c"], "score": [1.0, 0.0, None], "passed": [True, False, None], "mixed": [True, 1, "1"]})

def test_bools_equal_numbers_as_in_python():
    expected = True
    for test in [
        lambda r: r.score == True,
        lambda r: True == r.score,
        lambda r: r.score == expected,
        lambda r: r.passed == 1,
        lambda r: r.passed == 1.0,
        lambda r: r.score in [True],
        lambda r: r.passed not in (0, None),
        lambda r: r.score != False and r.score != None,
    ]:
        assert.eq(scored.where(test)["item"], ["a"])
    assert.eq(len(scored.where(lambda r: r.score == r.passed)), 3)
    assert.eq([2 == True, "1" == True, None == False, [] == False, 0.5 == True], [False] * 5)

def test_where_keywords_match_bools_with_numbers():
    assert.eq(scored.where(score = True)["item"], ["a"])
    assert.eq(scored.where(passed = 0)["item"], ["b"])
    assert.eq(scored.where(mixed = True)["item"], ["a", "b"])
    assert.fails(lambda: scored.where(passed = 2), "never equal")
    assert.fails(lambda: scored.where(item = True), "never equal")

def test_subscripts_name_elements_and_members():
    t = table([
        {"choices": [{"text": "x"}, {"text": "y"}], "meta": {"a b": [[1, 2]]}},
        {"choices": [], "meta": None},
    ])
    assert.eq(t["choices[0].text"], ["x", None])
    assert.eq(t["choices[-1]['text']"], ["y", None])
    assert.eq(t["meta[a b][0][1]"], [2, None])
    assert.eq(table({"mixed": [[7], "text"]})["mixed[0]"], [7, None])
    assert.eq([name in t for name in ["choices[x]", "choices[0]text", "choices[0", "meta[0]"]], [False] * 4)
    assert.fails(lambda: t.drop("choices[0]"), "has a subscript")
