load("@evalsh//holdout_v1.star", "IMPROVEMENT", "INCONCLUSIVE", "NO_DIFFERENCE", "PENDING", "WORSE", "verdict_v1")

CASES = read_suite("../cases/holdout")
GUIDE = read_text("../cases/holdout-guide.md")

def test_each_of_five_cases_has_a_judged_criterion_a_pattern_and_an_indicator():
    assert.eq(len(CASES), 5)
    for case in CASES:
        kinds = sorted(set([(g["type"], g.get("arm") == "with-only") for g in case.graders]))
        assert.eq(kinds, [("llm", False), ("regex", False), ("regex", True)], case.id)

def test_the_guideline_and_the_cases_do_not_name_each_other():
    for case in CASES:
        assert(case.id not in GUIDE and case.prompt not in GUIDE, case.id)
        assert("plain screens" not in str(dict(case)).lower(), case.id)

def test_the_verdict_needs_both_gradings():
    above, across, below = {"low": 0.1, "high": 0.4}, {"low": 0, "high": 0.2}, {"low": -0.4, "high": -0.1}
    assert.eq(verdict_v1(above, None), PENDING)
    assert.eq(verdict_v1(above, above), IMPROVEMENT)
    assert.eq(verdict_v1(above, across), INCONCLUSIVE)
    assert.eq(verdict_v1(across, across), NO_DIFFERENCE)
    assert.eq(verdict_v1(below, across), WORSE)
