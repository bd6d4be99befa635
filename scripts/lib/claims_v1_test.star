load("claims_v1.star", "calibrate", "check_lead", "co_lead", "derive_thresholds", "judge_cells", "probe_design", "screen", "shortfalls")

def records(control, treatment = [], repeats = 1):
    return table([
        {"claim": "c", "model": "m", "arm": arm, "item": str(i), "repeat": repeat, "score": score}
        for arm, scores in [("control", control), ("treatment", treatment)]
        for i, score in enumerate(scores)
        for repeat in range(repeats)
    ])

def test_a_probe_is_thirty_calls():
    assert.eq([probe_design(n) for n in [1, 10, 12, 16, 30, 500]], [(1, 30), (10, 3), (10, 3), (15, 2), (30, 1), (30, 1)])

def test_the_walls_are_inside_the_gate():
    gate = lambda right: calibrate(records([1] * right + [0] * (10 - right), repeats = 3))
    assert.eq([gate(right)["why"] for right in [0, 1, 9, 10]], ["at the floor", "room to move", "room to move", "at the ceiling"])
    assert.eq((gate(5)["calls"], gate(5)["effective_n"]), (30, 10))

def test_models_are_flagged():
    flags = lambda settings, tokens: screen(table([{"status": "valid", "effective_settings": settings, "reasoning_tokens": tokens}])).values()
    assert.eq(flags({"temperature": 0}, 0), [False, False])
    assert.eq(flags({"max_tokens": 9}, 40), [True, True])
    assert.eq(flags({"temperature": 0}, None), [False, None])

def test_the_instrument_decides_what_repeats_count_for():
    scored = records([0] * 3 + [1] * 3 + [0] * 4, [1] * 6 + [0] * 4, repeats = 5)
    by_pair, by_record = [judge_cells(scored, {"instrument": i})[0] for i in ["pair", "record"]]
    assert.eq((by_pair.n, by_pair.verdict, by_pair.valid), (10, "In free drift", 100))
    assert.eq((by_record.n, by_record.verdict, by_record.valid), (100, "Stable", 100))

def test_a_claims_own_target_decides_nothing():
    scored = records([0] * 100 + [1] * 100, [0] * 80 + [1] * 120)
    cell = judge_cells(scored, {"instrument": "pair", "passCriterion": 0.05})[0]
    assert(cell.low > 0)
    assert.eq((cell.verdict, cell.threshold, cell.pass_criterion), ("In free drift", 0.2, 0.05))
    assert.eq(judge_cells(scored, {"instrument": "pair"}, {("c", "m"): "Stable"})[0].verdict, "Decaying")

def test_the_textbook_verdict_is_shown_beside():
    cell = judge_cells(records([0] * 10, [1] * 4 + [0] * 6), {"instrument": "pair"})[0]
    assert.eq((cell.verdict, cell.textbook_verdict), ("In free drift", "Stable"))

def test_thresholds_rest_only_on_cells_that_varied():
    cell = lambda half, varied, top: {"scale_low": 0, "scale_high": top, "low": -half, "high": half, "varied": varied}
    derived = derive_thresholds(table([cell(0.16, True, 1), cell(0.9, False, 1), cell(0.15, True, 4), cell(1, False, 5)]))
    assert.eq(derived["derived"], [0.2, 0.15, None])
    assert.eq(derived["rests_on_cells"], [1, 1, 0])

def test_the_lead_is_checked():
    cells = table([{"claim": c, "verdict": v} for c, v in [("a", "Stable"), ("a", "Stable"), ("b", "Stable"), ("b", None)]])
    assert.contains(check_lead(cells, "a"), "is the one claim")
    assert.contains(check_lead(cells, "c"), "was not measured")
    assert.contains(check_lead(cells, "b"), "is not Stable on every model. Claims that are: a.")

def test_the_co_lead_is_the_most_sampled_clean_null_then_the_widest():
    cell = lambda claim, verdict, valid, attempted, high: {"claim": claim, "model": "m", "verdict": verdict, "valid": valid, "attempted": attempted, "low": 0, "high": high}
    null, among = co_lead(table([
        cell("a win", "Stable", 900, 900, 0.5),
        cell("incomplete", "In free drift", 499, 500, 0.5),
        cell("small", "In free drift", 20, 20, 0.9),
        cell("narrow", "In free drift", 100, 100, 0.1),
        cell("wide", "In free drift", 100, 100, 0.2),
    ]))
    assert.eq((null.claim, among), ("wide", 3))

def test_shortfalls_are_named_with_their_window():
    row = lambda at, **other: {"claim": "c", "model": "m", "arm": "a", "item": at, "called_at": at, "status": "valid", "reason": "wrong", "stop_reason": "stop", "unextracted": False} | other
    down = {"status": "invalid", "reason": "502"}
    found = shortfalls(table([row("10:00"), row("10:02", **down), row("10:01", **down), row("10:03", stop_reason = "length"), row("10:04", unextracted = True)]))
    assert.eq([(r.reason, r.records, r.first, r.last) for r in found], [
        ("502", 2, "10:01", "10:02"),
        ("cut off at max_tokens", 1, "10:03", "10:03"),
        ("no answer to extract", 1, "10:04", "10:04"),
    ])
