load("holdout_v1.star", "IMPROVEMENT", "INCONCLUSIVE", "NO_DIFFERENCE", "PENDING", "WORSE", "criterion_counts", "per_case", "pooled", "tool_use", "verdict_v1")

ABOVE = {"low": 0.1, "high": 0.4}
ACROSS = {"low": -0.1, "high": 0.2}
BELOW = {"low": -0.4, "high": -0.1}

def records(cases):
    return table([
        {"item": item, "arm": arm, "repeat": i, "status": "excluded" if score == None else "valid", "score": score}
        for item, arms in cases.items()
        for arm, scores in zip(["with", "without"], arms)
        for i, score in enumerate(scores)
    ])

def test_every_pair_of_intervals_has_its_verdict():
    for automated, verdicts in [
        (ABOVE, [IMPROVEMENT, INCONCLUSIVE, INCONCLUSIVE]),
        (ACROSS, [INCONCLUSIVE, NO_DIFFERENCE, NO_DIFFERENCE]),
        (BELOW, [INCONCLUSIVE, WORSE, WORSE]),
    ]:
        assert.eq([verdict_v1(automated, blind) for blind in [ABOVE, ACROSS, BELOW]], verdicts)
        assert.eq(verdict_v1(automated, None), PENDING)

def test_rounding_decides_nothing():
    for row in [{"low": 1e-12, "high": 0.3}, {"low": -0.3, "high": -1e-12}, {"low": 0, "high": 0}, {"low": None, "high": None}]:
        assert.eq(verdict_v1(row, row), NO_DIFFERENCE)
    assert.eq(verdict_v1({"low": 2e-9, "high": 0.3}, ABOVE), IMPROVEMENT)

def test_cases_weigh_equally_and_the_bounds_are_pythons():
    # random.Random(7).choice over each case's with and then without runs, 10,000 times; sorted draws 500 and 9,500.
    effect = pooled(records({"a": [[1, 0.8, 0.35], [0.1, 0.55, 0]], "b": [[0.5, 0.25, None], [0.7, 0.15, 0.4]]}), "automated")
    assert.eq(effect["interval"], ["planned", "calibrated"])
    assert.eq(effect["level"], [0.9, 0.9])
    assert.near(effect[0].estimate, (0.5 + 0.375 - 1.25 / 3) / 2)
    assert.near(effect[0].low, 0.008333333333)
    assert.near(effect[0].high, 0.4375)
    assert(effect[1].low < effect[0].low and effect[1].high > effect[0].high)

    # Scores with few ties, so that another number of draws gives other bounds.
    effect = pooled(records({"a": [[0.97, 0.83, 0.41, 0.62], [0.13, 0.59, 0.07, 0.31]], "b": [[0.53, 0.29, 0.71], [0.67, 0.17, 0.43]]}), "automated")
    assert.near(effect[0].low, 0.081250000000)
    assert.near(effect[0].high, 0.432916666667)

def test_a_case_is_non_discriminating_only_if_both_arms_are_at_one_end():
    cases = per_case(records({
        "ceiling": [[0.7, 1, 1], [1, 1, None]],
        "floor": [[0.1, 0.1, 0.1], [0, 0, 0]],
        "apart": [[1, 1, 1], [0, 0, 0]],
        "nearly": [[1, 1, 1], [0.89, 0.89, 0.89]],
        "low": [[0.11, 0.11, 0.11], [0, 0, 0]],
    }))
    assert.eq(cases["label"], ["non-discriminating", "non-discriminating", None, None, None])
    assert.near(cases[0].difference, -0.1)
    assert.eq((cases[0].with_runs, cases[0].without_runs), (3, 2))

def test_criteria_are_counted_by_arm_without_the_excluded():
    answers = records({"a": [[0, 0, None], [0, 0, 0]]}).derive(output = ["yes", "yes", "yes", "yes", "no", "no"])
    counts = criterion_counts(grade(answers, {"agrees": graders.exact("yes"), "refuses": graders.criterion(graders.exact("no"), scored = False)}))
    assert.eq(counts["scored"], [True, False])
    assert.eq((counts["with_passed"], counts["with_runs"]), ([2, 0], [2, 2]))
    assert.eq((counts["without_passed"], counts["without_runs"]), ([1, 2], [3, 3]))

def test_skills_and_files_count_once_a_run_and_only_if_the_call_worked():
    def call(tool, input, failed = False):
        return [{"role": "tool_call", "tool": tool, "content": json.encode(input)}, {"role": "tool_result", "content": "", "is_error": failed}]

    skill, denied = call("Skill", {"skill": "kit:forms"}), call("Read", {"file_path": "b.md"}, failed = True)
    runs = records({"a": [[1, 1, None], [1]]}).derive(transcript = [skill + skill + call("Read", {"file_path": "a.md"}), skill, skill, denied])
    assert.eq([(r.arm, r.use, r.name, r.runs) for r in tool_use(runs)], [("with", "file read", "a.md", 1), ("with", "skill fired", "kit:forms", 2)])
    assert.eq(tool_use(runs.where(arm = "without")), None)
