# Expected values are computed from the input rows of each test, without evalsh.

def _make_grid(get_score, items = 40, models = ["small", "large"]):
    return table([
        {"item": i, "arm": arm, "model": model, "score": get_score(i, arm == "treatment", model == "large")}
        for i in range(items)
        for model in models
        for arm in ["control", "treatment"]
    ])

def _score_interaction(i, is_treated, is_large):
    return int(i < [[10, 30], [28, 32]][int(is_large)][int(is_treated)])

def test_fit_factorial_reports_difference_of_differences():
    records = _make_grid(_score_interaction)
    effects = stats.fit_factorial(records, ["arm", "model"], within = "model")
    assert.eq(effects["term"], ["arm", "model", "arm:model", "arm | model = small", "arm | model = large"])
    assert.eq([round(x, 9) for x in effects["estimate"]], [0.3, 0.25, -0.4, 0.5, 0.1])
    assert.eq([round(x, 9) for x in [effects[2].control_estimate, effects[2].treatment_estimate]], [0.5, 0.1])
    assert.contains(effects[2].summary, "is 0.100 with model = large and 0.500 with model = small: a difference of -0.400")
    columns = ["estimate", "low", "high", "p", "n", "method"]
    assert.eq(effects[3:].select(*columns), stats.paired(records, by = ["model"]).select(*columns))
    assert.near(stats.fit_factorial(records, ["arm", "model"], reference = {"model": "large"})[2].estimate, 0.4)
    assert.near(stats.fit_factorial(records.sort("-arm"), ["arm", "model"])[0].estimate, 0.3)

def test_fit_factorial_counts_repeats_once():
    records = _make_grid(_score_interaction).derive(repeat = 0)
    repeated = concat([records, records.where(model = "large").derive(repeat = 1)])
    assert.eq(*[stats.fit_factorial(t, ["arm", "model"]).select("estimate", "low", "high", "n") for t in [records, repeated]])

def test_fit_factorial_bounds_lost_records():
    records = _make_grid(lambda i, t, large: None if t and large and i >= 28 else int(i < 10 or t and not large and i < 20))
    interaction = stats.fit_factorial(records, ["arm", "model"])[2]
    assert.eq([interaction.n, interaction.fragile, interaction.attempted, interaction.valid], [28, True, 160, 148])
    assert.eq([round(x, 9) for x in [interaction.worst_low, interaction.worst_high]], [-0.25, 0.05])
    assert.contains(interaction.note, "12 items without a value in every cell")
    assert.near(stats.fit_factorial(records, ["arm", "model"], lost = "zero")[2].estimate, -0.25)

def test_fit_factorial_rejects_invalid_designs():
    records = _make_grid(_score_interaction).derive(topic = lambda r: r.item % 2)
    for t, factors, message in [
        (records, [], "at least one column"),
        (records, ["arm", "arm"], "twice"),
        (records, ["arm", "modl"], "model"),
        (records, ["arm"], "more than one model"),
        (records.where(model = "small"), ["arm", "topic"], "constant within each item"),
        (records.where(model = "small"), ["arm", "model"], "only the level"),
        (records.where(lambda r: r.arm == "control" or r.model == "small"), ["arm", "model"], "3 of 4 combinations"),
        (concat([records, records]), ["arm", "model"], "both have"),
    ]:
        assert.fails(lambda: stats.fit_factorial(t, factors), message)
    assert.fails(lambda: stats.fit_factorial(records, ["arm", "model"], reference = {"model": "x"}), "reference: got")

def test_simultaneous_intervals_divide_error_rate():
    records = _make_grid(_score_interaction)
    crossed = records.derive(arm = lambda r: r.arm + r.model, model = "m")
    for estimate, count in [(lambda **k: stats.pairwise(crossed, **k), 6), (lambda **k: stats.fit_factorial(records, ["arm", "model"], **k), 3)]:
        for joint, single in zip(estimate(simultaneous = True), estimate(level = 1 - 0.05 / count)):
            assert.near(joint.low, single.low)
            assert.near(joint.high, single.high)
            assert.eq(joint.p_adjusted < 0.05, joint.low > 0 or joint.high < 0)
            assert.contains(joint.summary, "simultaneous over %d" % count)

def _make_named_arms():
    return table([{"item": i, "arm": arm, "arm_index": k, "score": int(i < 5 + 10 * k)} for i in range(20) for k, arm in enumerate(["plain", "cot"])])

def test_first_arm_is_control_in_any_row_order():
    records = _make_named_arms()
    for t in [records, records.sort("arm"), records[1:]]:
        for compare in [stats.paired, stats.unpaired, stats.pairwise, lambda t: stats.equivalence(t, 0.1), lambda t: stats.fit_factorial(t, "arm")]:
            assert.eq(compare(t).select("control", "treatment").rows(), [{"control": "plain", "treatment": "cot"}])
    assert.eq(stats.paired(records, control = "cot")[0].estimate, -0.5)
    assert.eq(stats.paired(records, treatment = "plain")[0].estimate, -0.5)
    assert.eq(stats.paired(records.derive(arm = lambda r: r.arm.replace("cot", "control")))[0].estimate, -0.5)
    assert.fails(lambda: stats.paired(records.drop("arm_index")), "set control =")
    assert.fails(lambda: stats.paired(records, control = "plian"), "plain")

def test_summary_names_compared_columns():
    records = _make_named_arms().rename(style = "arm", passed = "score")
    assert.contains(stats.paired(records, compare = "style", value = "passed")[0].summary, "style = cot is higher than style = plain by 0.500 in passed")

def test_estimate_ratio_counts_cost_of_empty_answers():
    records = table([{"item": i, "status": "valid", "reason": None, "cost_usd": 2.0, "score": i % 2} for i in range(8)] +
                    [{"item": 8, "status": "invalid", "reason": "empty output", "cost_usd": 4.0, "score": None}])
    assert.near(stats.estimate_ratio(records)[0].estimate, 5)
    assert.near(stats.estimate_ratio(records, "score", "cost_usd")[0].estimate, 0.2)
    dropped = stats.estimate_ratio(records, empty = "drop")[0]
    assert.eq([round(x, 9) for x in [dropped.estimate, dropped.worst_low, dropped.worst_high]], [4, 4, 5])

def test_estimate_ratio_inverts_exact_interval_for_constant_cost():
    records = _make_named_arms().derive(cost_usd = 3.0)
    for ratio, mean in zip(stats.estimate_ratio(records, by = ["arm"]), stats.mean(records, by = ["arm"])):
        assert.near(ratio.low, 3 / mean.high)
        assert.near(ratio.high, 3 / mean.low)
    difference = stats.estimate_ratio(records, compare = "arm")[0]
    assert.eq([difference.estimate, difference.control_estimate, difference.treatment_estimate, difference.n], [-8, 12, 4, 20])
    assert.eq(difference.p < 0.05, difference.high < 0)

def test_estimate_ratio_handles_undefined_values():
    records = _make_named_arms().derive(cost_usd = 3.0)
    assert.eq(stats.estimate_ratio(records.derive(score = 0), compare = "arm")[0].estimate, None)
    unpriced = stats.estimate_ratio(records.derive(cost_usd = lambda r: r.cost_usd if r.item else None), compare = "arm", lost = "zero")[0]
    assert.eq([unpriced.n, unpriced.control_lost, unpriced.fragile], [19, 1, None])
    assert.fails(lambda: stats.estimate_ratio(records.derive(cost_usd = -1)), "in a ratio")

def test_estimate_quantile_counts_identical_repeats_once():
    once = table([{"item": i, "repeat": 0, "ms": i * i} for i in range(41)])
    single, repeated = [stats.estimate_quantile(t, 0.5, "ms")[0] for t in [once, concat([once.derive(repeat = k) for k in range(5)])]]
    assert.eq([repeated.estimate, repeated.low, repeated.high, repeated.n], [400, single.low, single.high, 41])

def test_estimate_quantile_needs_72_items_for_95th_percentile():
    assert.eq([stats.estimate_quantile(table([{"ms": i} for i in range(n)]), 0.95, "ms")[0].high for n in [71, 72]], [None, 71])
    assert.fails(lambda: stats.estimate_quantile(_make_named_arms(), 95), "q: got 95")

def test_estimate_quantile_bounds_lost_records():
    for lost_count, fragile in [(1, False), (45, True)]:
        records = _make_grid(lambda i, t, _: None if t and i < lost_count else 10 + i + 50 * int(t), 101, ["small"]).rename(ms = "score")
        row = stats.estimate_quantile(records, 0.5, "ms", compare = "arm")[0]
        assert.near(row.estimate, 50)
        assert.eq([row.fragile, row.n], [fragile, 101 - lost_count])

def test_cross_factors_rejects_invalid_factors():
    levels = {"off": "", "on": "x"}
    assert.fails(lambda: cross_factors("{question}"), "got none")
    assert.fails(lambda: cross_factors("{question} {{a}}", a = levels), "got no .a.")
    assert.fails(lambda: cross_factors("{question}{model}", model = levels), "column of every record")
    assert.fails(lambda: cross_factors("{question}{a}", a = {"on": "x"}), "at least 2")
    assert.fails(lambda: cross_factors("{question}", **{"f%d" % i: levels for i in range(40)}), "over 256")

def test_format_choices_accepts_each_kind_of_target():
    for targets in [[1, 0], ["1", "0"], ["B", "a"], ["(B)", "(A)"], ["dog", "red"]]:
        formatted = format_choices(table([{"x": x, "y": y, "z": z, "key": key} for (x, y, z), key in zip([("cat", "dog", "eel"), ("red", "tan", None)], targets)]), ["x", "y", "z"], "key")
        assert.eq(formatted["options"], ["A. cat\nB. dog\nC. eel", "A. red\nB. tan"])
        assert.eq(formatted["target"], ["B", "A"])

def test_format_choices_rejects_ambiguous_target():
    def format_one(choices, key, **options):
        return format_choices(table([{"choices": choices, "key": key}]), "choices", "key", **options)[0].target

    assert.fails(lambda: format_one(["B", "A"], "A"), "target_kind")
    assert.fails(lambda: format_one([1, 2, 3], 1), "target_kind")
    assert.fails(lambda: format_one(["x", "y"], 2), "row 0")
    assert.fails(lambda: format_one(["x", "x"], "x"), "exactly one")
    assert.fails(lambda: format_one(["x", None, "y"], 0), "no text at index 1")
    assert.eq([format_one(["B", "A"], "A", target_kind = "text"), format_one(["x", "y"], 2, target_kind = "number"), format_one(["x", "y", "z"], [2, 0])], ["B", "B", "A, C"])

def test_format_choices_shuffles_each_case_independently():
    quiz = table([{"id": i, "choices": ["right", "x", "y", "z"], "key": 0} for i in range(200)])
    shuffled = format_choices(quiz, "choices", "key", shuffle = True)
    assert.true(all([r.target + ". right" in r.options for r in shuffled]))
    assert.true(min([len(shuffled.where(target = letter)) for letter in ["A", "B", "C", "D"]]) > 30)
    assert.eq(format_choices(quiz[100:], "choices", "key", shuffle = True), shuffled[100:])
    assert.true(format_choices(quiz, "choices", "key", shuffle = True, seed = 1) != shuffled)

def test_split_partitions_rows():
    rows = table([{"i": i} for i in range(50)])
    for n in [0, 7, 50]:
        pilot, rest = rows.split(n, seed = 3)
        assert.eq(pilot, rows.sample(n, seed = 3))
        assert.eq(rest["i"], [i for i in range(50) if i not in pilot["i"]])
    assert.fails(lambda: rows.split(51), "n: got 51")

def test_format_choices_requires_every_correct_letter():
    outputs = ["ANSWER: A", "ANSWER: C, A", "ANSWER: A, B, C"]
    quiz = table([{"id": i, "choices": ["x", "y", "z"], "answer": [0, 2], "output": output} for i, output in enumerate(outputs)])
    assert.eq(grade(format_choices(quiz, "choices", "answer"), graders.choice())["score"], [0, 1, 0])

def test_fit_factorial_rejects_reference_that_depends_on_sorting():
    records = table([
        {"item": i, "arm": arm, "model": name, "score": int(i * stride % 20 < passes)}
        for arm in ["treatment", "control"]
        for name, stride, passes in [("small", 1, 8), ("large", 3, 14)]
        for i in range(20)
    ])
    for ordered in [records, records.sort("item"), records.sort("arm"), records.where(lambda r: r.item != 3 or r.model != "small")]:
        assert.near(stats.fit_factorial(ordered, ["arm", "model"])[1].estimate, 0.3, 0.02)
    for unordered in [records.sort("score"), records.sample(len(records))]:
        assert.fails(lambda: stats.fit_factorial(unordered, ["arm", "model"]), 'reference: got none for "model"')
        assert.near(stats.fit_factorial(unordered, ["arm", "model"], reference = {"model": "small"})[1].estimate, 0.3)
