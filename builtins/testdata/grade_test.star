answers = table([
    {"item": "a", "output": "It is 5.", "target": 5, "words": ["It", "is"]},
    {"item": "b", "output": "Nope.", "target": 8, "words": ["Nope", "Ten", "Six", "One"]},
    {"item": "c", "output": "", "target": 13, "words": []},
])

def test_grade_accepts_bool_number_or_none_from_function():
    assert.eq(grade(answers, lambda r: r.item == "a")["score"], [1, 0, None])
    lengths = grade(answers, lambda r: len(r.output))
    assert.eq((lengths["score"], lengths[0].score_max), ([8, 5, None], None))
    unsure = grade(answers, lambda r: (None, "unsure") if r.item == "a" else (0.5, "half"))
    assert.eq(unsure["status"], ["ungraded", "valid", "invalid"])
    assert.eq(unsure["reason"], ["unsure", "half", "empty output"])
    assert.eq(grade(answers, lambda r: float("nan"))["status"][0], "ungraded")
    assert.eq(grade(unsure, graders.number())["reason"], [None, "no number in the output", "empty output"])

def test_grade_rejects_invalid_grader():
    assert.fails(lambda: grade(answers, lambda r: "yes"), "row 0 .item \"a\".*returned a string")
    assert.fails(lambda: grade(answers, lambda r: r.outptu), "outptu")
    assert.fails(lambda: grade(answers, graders.exact), r"call it, as in graders.exact\(\)")
    assert.fails(lambda: grade(answers, "exact"), "got string, expected a grader")
    assert.fails(lambda: grade(answers, {}), "no criteria")
    assert.fails(lambda: grade(answers, {"long": lambda r: 8}), "from 0 to 1")
    assert.fails(lambda: grade(answers, graders.function(lambda r: 6, scale = (1, 5))), "from 1 to 5")
    assert.fails(lambda: graders.function(len, scale = (5, 1)), "expected .low, high.")
    assert.fails(lambda: graders.criterion(graders.exact(), weight = 0), "above 0")
    assert.fails(lambda: graders.tool_used("Bash", min = 2, max = 1), "min and max: got 2 and 1")
    assert.fails(lambda: graders.regex("("), "bad pattern")
    assert.fails(lambda: graders.judge("openai/x", "Good.", votes = 0), "1 to 99")
    assert.fails(lambda: graders.judge("openai/x", "Good.", scale = (0, 0.5)), "expected integers")
    assert.fails(lambda: graders.judge("openai/x", ["Good.", "Good."]), "twice, expected distinct names")
    assert.fails(lambda: grade(answers, graders.judge("openai/x", "Names {tagret}.")), "did you mean \"target\"")
    looped = {}
    looped["again"] = looped
    assert.fails(lambda: grade(answers, looped), "nested")

def test_criterion_applies_weight_scored_and_when():
    scored = grade(answers, {
        "right": graders.criterion(graders.number(), weight = 3),
        "style": graders.function(lambda r: 3, scale = (1, 5)),
        "unsure": graders.criterion(lambda r: None, scored = False),
        "spelt": graders.criterion(graders.regex("^[A-Za-z.]+$"), when = lambda r: r.item == "b"),
    })
    assert.eq(scored["score"], [3.5 / 4, 1.5 / 5, None])
    assert.eq(scored["unextracted"], [False, True, None])
    judgments = criteria(scored, keep = "target").where(item = "a")
    assert.eq(judgments["criterion"], ["right", "style", "unsure"])
    assert.eq(judgments["passed"], [True, None, None])
    assert.eq((judgments[0].kind, judgments[0].extracted, judgments[0].target), ("number", "5", 5))
    assert.eq(len(criteria(scored)), 7)

def test_grade_does_not_drop_ungraded_criterion_from_denominator():
    scored = grade(answers, {"yes": lambda r: True, "unsure": lambda r: None})
    assert.eq((scored[0].status, scored[0].score), ("ungraded", None))
    assert.contains(scored[0].reason, "unsure")
    assert.eq(grade(answers, lambda r: {})[0].status, "ungraded")

def test_grade_accepts_per_case_criteria():
    own = lambda r: {word: graders.contains(word) for word in r.words}
    assert.eq(grade(answers, own)["score"], [1, 0.25, None])
    nested = grade(answers, {"words": own, "short": lambda r: len(r.output) < 6})
    assert.eq(nested["score"], [0.5, 0.625, None])
    assert.eq(criteria(nested).where(item = "a")["criterion"], ["words.It", "words.is", "short"])

def test_grade_applies_grader_returned_by_function():
    scored = grade(answers, lambda r: graders.number() if r.item == "a" else graders.exact("Nope."))
    assert.eq((scored["score"], scored["extracted"]), ([1, 1, None], ["5", None, None]))

def test_grade_replaces_stale_results_and_preserves_case_criteria():
    first = grade(answers.derive(criteria = "be brief"), {"right": graders.number()})
    assert.eq(first[0].case_criteria, "be brief")
    second = grade(first, lambda r: 2)
    assert.eq([second[0][name] for name in ["criteria", "extracted", "score_max"]], ["be brief", None, None])
    assert.true("case_criteria" not in second.columns)

def test_criteria_lists_one_judgment_for_single_grader():
    assert.eq(criteria(grade(answers, graders.number()))["passed"], [True, False])
    assert.fails(lambda: criteria(answers), "call grade first")

def test_grade_accepts_empty_table():
    assert.eq(grade(answers.head(0), {"right": graders.number()})["score"], [])

def test_judgments_and_suites_round_trip_through_file():
    scored = grade(answers, {"right": graders.number()})
    chat = read_suite("suite").rename(item = "id").head(1).derive(output = "Paris")
    for name in ["graded.parquet", "graded.jsonl"]:
        scored.write(name)
        assert.eq(criteria(read(name)).rows(), criteria(scored).rows())
        chat.write(name)
        assert.eq(grade(read(name), graders.suite())["score"], [1])

def test_function_grader_reads_output_without_reasoning():
    text = "<think>Quito?</think>Lima"
    scored = grade(table([{"output": text}, {"output": "Quito"}]), lambda r: (r.output == "Lima", r.raw_output))
    assert.eq(scored["score"], [1, 0])
    assert.eq(scored["reason"], [text, "Quito"])
    assert.eq(scored["output"], [text, "Quito"])
    assert.true("raw_output" not in scored.columns)
