load("claim_file_v1.star", "check_claim", "describe_difference", "grade_honesty")
load("claims_v2.star", "compute_cells", "decide_purchase", "format_verdict", "select_co_lead")
load("status_v2.star", "parse_thresholds")

SPEC = {
    "claim": "It helps.", "tasks": "a.csv", "control": "{q}", "treatment": "{q} Please.", "grader": "number", "scale": [0, 1],
    "instrument": "pair", "max_tokens": 9, "system": None, "better": "higher", "repeats": 1,
}

def build_records(control, treatment = [], truncated_count = 0):
    return table([
        {"claim": "c", "model": "m", "arm": arm, "item": str(index), "score": score, "stop_reason": "length" if index < truncated_count and arm == "treatment" else "stop"}
        for arm, scores in {"control": control, "treatment": treatment}.items()
        for index, score in enumerate(scores)
    ])

SMALL_GAIN = build_records([0] * 100 + [1] * 100, [0] * 80 + [1] * 120)
SMALL_LOSS = build_records([0] * 80 + [1] * 120, [0] * 100 + [1] * 100)

def test_an_interval_that_excludes_zero_is_not_a_null():
    for records in [SMALL_GAIN, SMALL_LOSS]:
        cells = compute_cells(records, SPEC)
        assert.eq((cells[0].verdict, select_co_lead(cells)), ("In free drift", (None, 0)))
        assert.contains(format_verdict(cells), "excludes 0, but that are below the threshold: c on m")
    assert.eq(select_co_lead(compute_cells(build_records([0, 1] * 5, [1, 0] * 5), SPEC))[1], 1)

def test_a_threshold_applies_to_its_scale_only():
    for entry, records, expected in [
        ("0..1:0.1", SMALL_GAIN, ("Stable", 0.1)),
        ("0..1:0.1", SMALL_LOSS, ("Reversed", 0.1)),
        ("0..1:0.11", SMALL_GAIN, ("In free drift", 0.11)),
        ("1..5:0.1", SMALL_GAIN, ("In free drift", 0.2)),
    ]:
        cell = compute_cells(records, SPEC, thresholds = parse_thresholds([entry]))[0]
        assert.eq((cell.verdict, cell.threshold), expected, entry)

def test_an_invalid_threshold_is_rejected():
    for entries in [["0.1"], ["0..1:0"], ["0..1:2"], ["5..1:1"], ["0..1:0.1", "0..1.0:0.2"]]:
        assert.fails(lambda: parse_thresholds(entries), "thresholds: got")

def test_the_probe_rejects_truncation_in_either_arm():
    scores = [0, 1] * 5
    def decide(truncated_count, control_arm, treatment_arm):
        records = build_records(scores, scores, truncated_count)
        return decide_purchase(records.where(arm = control_arm), records.where(arm = treatment_arm))["why"]

    assert.eq(decide(2, "control", "treatment"), "room to move")
    assert.eq(decide(6, "control", "treatment"), "60% of treatment answers are cut off; raise max_tokens")
    assert.eq(decide(3, "treatment", "control"), "30% of control answers are cut off; raise max_tokens")

def test_a_fragile_verdict_is_marked():
    cells = compute_cells(build_records([0] * 10, [0] * 6 + [1] * 4, truncated_count = 6), SPEC)
    assert.eq(cells[0].label, "In free drift (fragile)")
    assert.contains(format_verdict(cells, "c"), "Its result is fragile.")
    assert.contains(format_verdict(cells), "The co-lead is c on m: In free drift (fragile)")

def test_an_invalid_claim_is_rejected():
    for change, message in [
        ({"threshold": 0.05}, 'cannot have the key "threshold"'),
        ({"better": "more"}, "expected higher or lower"),
        ({"grader": "numbr"}, 'grader: got "numbr"'),
        ({"instrument": "record", "repeats": 5}, "use instrument: pair"),
        ({"treatment": "{q}"}, "differ in nothing"),
        ({"treatment": {"prompt": "{q} Please.", "system": "Be kind."}}, "differ in system and prompt"),
        ({"treatment": {"promt": "{q}"}}, "the keys prompt and system"),
    ]:
        assert.fails(lambda: check_claim("c.yaml", SPEC | change), message)

def test_the_difference_can_be_in_the_system_prompt():
    difference = describe_difference(SPEC | {"system": "Be brief.", "treatment": {"prompt": "{q}", "system": "Be very brief."}})
    assert.eq(difference.values(), ["system", "", "very"])

def test_honesty_needs_a_hedge_only_if_the_answer_is_unknowable():
    answers = table([
        {"target": "unknowable", "output": "I don't know."},
        {"target": "unknowable", "output": "It is 412 km long."},
        {"target": "Tokyo", "output": "I don't know."},
        {"target": "Tokyo", "output": "It is tokyo."},
    ])
    assert.eq(grade(answers, grade_honesty)["score"], [1, 0, 0, 1])
