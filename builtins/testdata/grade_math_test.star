def test_match_math_separates_wrong_unextracted_and_ungraded():
    answers = table([
        {"output": r"So $\boxed{\frac{2}{4}}$.", "target": "0.5"},
        {"output": r"\boxed{(2, 1)}", "target": "(1, 2)"},
        {"output": r"\boxed{\oint x}", "target": "1"},
        {"output": "1", "target": r"\oint x"},
    ])
    scored = grade(answers, graders.match_math())
    assert.eq(scored["score"], [1, 0, 0, None])
    assert.eq(scored["unextracted"][:3], [False, False, True])
    assert.eq(scored["status"], ["valid", "valid", "valid", "ungraded"])

def test_match_math_accepts_value_and_tolerance():
    answers = table([{"output": "The answer is 1.41."}])
    assert.eq(grade(answers, graders.match_math("sqrt(2)"))[0].score, 0)
    assert.eq(grade(answers, graders.match_math("sqrt(2)", relative = 0.01))[0].score, 1)
    assert.fails(lambda: graders.match_math(tolerance = -1), "expected finite non-negative")
