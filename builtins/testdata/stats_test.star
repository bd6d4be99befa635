def make_arms(repeats = 1, **scores):
    """Records from a list of scores per arm. A dict in place of a score sets other columns too."""
    return table([
        dict({"item": i, "arm": arm, "repeat": repeat}, **(s if type(s) == "dict" else {"score": s}))
        for arm, values in scores.items()
        for i, s in enumerate(values)
        for repeat in range(repeats)
    ])

def make_repeats(**cases):
    """Records from a (control runs, treatment runs) pair per case."""
    return table([
        {"item": item, "arm": arm, "repeat": i, "score": s}
        for item, both in cases.items()
        for arm, scores in zip(["control", "treatment"], both)
        for i, s in enumerate(scores)
    ])

def assert_columns_near(row, tolerance = 5e-5, **expected):
    for name, value in expected.items():
        assert.near(row[name], value, tolerance, name)

def assert_columns_equal(row, **expected):
    for name, value in expected.items():
        assert.eq(row[name], value, name)

def test_stats_module_has_expected_members():
    assert.eq(dir(stats), ["adjust", "equivalence", "estimate_quantile", "estimate_ratio", "estimate_win_rate", "fit_bradley_terry", "fit_factorial", "kappa", "mean", "paired", "pairwise", "pass_at_k", "pass_hat_k", "power", "stratified", "unpaired"])

def test_repeats_are_averaged_per_item():
    r = stats.paired(make_arms(5, control = [0] * 10, treatment = [1] * 4 + [0] * 6), method = "t")[0]
    assert_columns_equal(r, n = 10, unit = "pair", attempted = 100, coverage = 1, fragile = False, note = None)
    assert_columns_near(r, se = 0.1633)
    assert_columns_near(r, 5e-4, low = 0.031, high = 0.769)

def test_record_unit_narrows_interval_and_adds_note():
    t = make_arms(5, control = [0] * 10, treatment = [1] * 4 + [0] * 6)
    r = stats.unpaired(t, unit = "record", method = "z")[0]
    assert_columns_near(r, se = 0.0700, n = 100)
    assert.contains(r.summary, "too narrow")
    assert_columns_near(stats.unpaired(t, unit = "record", method = "z", cluster = "item")[0], se = 0.1633, clusters = 10)

def test_intervals_handle_zero_and_full_pass_rates():
    assert_columns_near(stats.mean(make_arms(a = [0] * 10), method = "wilson")[0], low = 0, high = 0.2775)
    r = stats.paired(make_arms(control = [1] * 10, treatment = [1] * 10))[0]
    assert_columns_equal(r, saturated = True, varied = False, method = "bonett-price", p = 1)
    assert.true(r.low < -0.2 and r.high > 0.2)
    assert.contains(r.summary, "both arms sit at the top")
    assert_columns_equal(stats.paired(make_arms(control = [0] * 10, treatment = [1] * 10))[0], saturated = False)

def test_saturation_includes_unpaired_records():
    assert_columns_equal(stats.paired(make_arms(control = [1, 1, 0], treatment = [1, 1, None]))[0], saturated = False, control_mean = 1)

def test_items_have_equal_weight():
    t = table([{"item": g, "repeat": i, "score": s} for g, scores in {"a": [1, 0], "b": [1] * 8}.items() for i, s in enumerate(scores)])
    assert_columns_near(stats.mean(t)[0], estimate = 0.75, se = 0.25)
    assert_columns_near(stats.stratified(make_repeats(a = ([0, 0], [1, 0]), b = ([0, 0], [1] * 8)), method = "t")[0], estimate = 0.75, se = 0.25)

def test_dropped_failures_do_not_bias_comparison():
    r = stats.paired(make_arms(control = [1, 0, 1, 0], treatment = [1, None, 1, None]))[0]
    assert_columns_equal(r, estimate = 0, n = 2, worst_low = 0, worst_high = 0.5, control_lost = 0, treatment_lost = 2, coverage = 0.75)
    assert.contains(r.summary, "2 lost records")

def test_failure_scores_zero_only_with_lost_zero():
    t = make_arms(a = [1, 1, 1, 0, 0, 0, None, None])
    assert_columns_equal(stats.mean(t)[0], estimate = 0.5, valid = 6, attempted = 8, worst_low = 0.375, worst_high = 0.625)
    assert_columns_equal(stats.mean(t, lost = "zero")[0], estimate = 0.375, coverage = 0.75)

def test_score_of_non_valid_record_is_ignored():
    t = make_arms(a = [{"score": s, "status": status} for s, status in [(1, "valid"), (0, "invalid"), (0, "ungraded"), (0, "excluded")]])
    assert_columns_equal(stats.mean(t)[0], estimate = 1, attempted = 4, valid = 1, lost = 2, excluded = 1)
    assert_columns_near(stats.mean(t, lost = "zero")[0], estimate = 1 / 3, worst_high = 1)

def test_cut_off_answers_can_change_the_conclusion():
    cut = {"score": 0, "stop_reason": "length"}
    r = stats.paired(make_arms(control = [1] * 15 + [0] * 15, treatment = [cut] * 15 + [1] * 3 + [0] * 12))[0]
    assert_columns_equal(r, treatment_cut_off = 15, fragile = True, coverage = 1)
    assert_columns_near(r, estimate = -0.4, worst_low = -0.4, worst_high = 0.1)
    assert.true(r.cut_off_p < 0.001 and r.lost_p == 1)
    assert.contains(r.summary, "falling unevenly on the arms, could change this conclusion")

def test_unextracted_answers_count_for_fragility_but_not_the_worst_case():
    missed = {"score": 0, "unextracted": True}
    r = stats.paired(make_arms(control = [1] * 15 + [0] * 15, treatment = [missed] * 15 + [1] * 3 + [0] * 12))[0]
    assert_columns_equal(r, treatment_unextracted = 15, fragile = True)
    assert_columns_near(r, worst_low = -0.4, worst_high = -0.4)

def test_one_lost_record_does_not_make_clear_result_fragile():
    r = stats.paired(make_arms(control = [0] * 30, treatment = [1] * 29 + [None]))[0]
    assert_columns_equal(r, fragile = False)
    assert.contains(r.summary, "1 lost record could not change")

def test_losses_on_an_unbounded_scale_have_no_worst_case():
    assert_columns_equal(stats.paired(make_arms(control = [5, 9, 30], treatment = [7, 20, None]))[0], worst_low = None, fragile = None, method = "adaptive", scale_high = None)

def test_undefined_statistic_is_none_with_reason():
    for r in [
        stats.paired(make_arms(control = [0], treatment = [1]), method = "t")[0],
        stats.paired(make_arms(control = [5, 6], treatment = [7, 8]))[0],
        stats.paired(make_arms(control = [0, 0], treatment = [1, 1]), method = "bca")[0],
        stats.paired(make_arms(control = [1, None], treatment = [None, 1]))[0],
        stats.paired(make_arms(control = [3, 9], treatment = [4, 20]), method = "permutation")[0],
        stats.unpaired(make_arms(control = [1, 0], treatment = [None, None]))[0],
        stats.mean(make_arms(a = [None, None]))[0],
        stats.kappa(table([{"a": 1, "b": 1}] * 3), "a", "b")[0],
    ]:
        assert_columns_equal(r, low = None, high = None)
        assert.true(r.note != None and r.note in r.summary and "NaN" not in r.summary and "Inf" not in r.summary, r.summary)

def test_zero_width_interval_has_warning():
    r = stats.paired(make_arms(control = [1, 0], treatment = [1, 0]), method = "t")[0]
    assert_columns_equal(r, low = 0, high = 0, p = None)
    assert.contains(r.summary, "no width")

def test_group_missing_one_arm_has_result_row():
    t = concat([make_arms(control = [0, 1], treatment = [1, 1]).derive(task = "a"), make_arms(control = [0, 1]).derive(task = "b")])
    assert.eq(stats.paired(t, by = "task")["estimate"], [0.5, None])

def test_scale_precedence_is_argument_grader_inferred():
    rubric = make_arms(control = [1, 1], treatment = [1, 1]).derive(task = "rubric", score_min = 1, score_max = 5)
    words = make_arms(control = [1, 0], treatment = [40, 1]).derive(task = "words")
    both = concat([rubric, words])
    assert.eq(stats.paired(both, by = "task")["scale_high"], [5, None])
    assert.contains(stats.paired(rubric)[0].summary, "bottom")
    assert_columns_equal(stats.paired(rubric, scale = (0, 10))[0], scale_high = 10, saturated = False)
    assert_columns_equal(stats.mean(make_arms(a = [0.2, 0.4]))[0], scale_high = 1)
    assert_columns_equal(stats.mean(make_arms(a = [0, 1]).derive(score_min = float("-inf"), score_max = float("inf")))[0], scale_high = None)
    assert_columns_equal(stats.mean(make_arms(a = [0.2, 0.4]).rename(cost = "score"), value = "cost")[0], scale_high = None)
    assert_columns_equal(stats.mean(make_arms(a = [True, False]).rename(right = "score"), value = "right")[0], scale_high = 1)
    assert.fails(lambda: stats.paired(both.derive(item = lambda r: r.task + str(r.item))), "two scales")

def test_models_are_pooled_only_with_pool():
    t = concat([make_arms(control = [0, 0], treatment = [1, s]).derive(model = m) for m, s in [("a", 0), ("b", 1)]])
    assert.fails(lambda: stats.paired(t), 'more than one model.*add "model" to by')
    assert.eq(stats.paired(t, by = ["model"])["estimate"], [0.5, 1])
    assert_columns_equal(stats.paired(t, pool = ["model"])[0], estimate = 0.75, n = 2)
    assert_columns_equal(stats.paired(t, by = ["arm"], compare = "model", control = "a", treatment = "b")[1], arm = "treatment", estimate = 0.5)
    assert.contains(stats.mean(t, by = ["model"])[0].summary, "arms are averaged together")

def test_invalid_input_error_names_cause_and_fix():
    t = make_arms(control = [0, 1], treatment = [1, 1])
    for call, message in [
        (lambda: stats.paired(t, treatment = "treatmnt"), 'did you mean "treatment"'),
        (lambda: stats.paired(t.where(arm = "control")), 'no arm "treatment"'),
        (lambda: stats.paired(t, treatment = "control"), "two different arms"),
        (lambda: stats.paired(t, by = ["arm"]), "remove it from by"),
        (lambda: stats.paired(t, value = "scor"), 'did you mean "score"'),
        (lambda: stats.paired(t, value = "arm"), "expected a number"),
        (lambda: stats.paired(t.drop("item")), 'no column "item"'),
        (lambda: stats.paired(t.derive(item = [0, 1, None, 1])), "None in row 2"),
        (lambda: stats.paired(concat([t.derive(task = "a"), t.derive(task = "b")])), 'rows 0 and 4 both have item 0.*"task"'),
        (lambda: stats.mean(make_arms(2, a = [1]).drop("repeat")), 'named "repeat"'),
        (lambda: stats.mean(make_arms(2, a = [1]).rename(epoch = "repeat")), 'rename.repeat = "epoch"'),
        (lambda: stats.mean(t, against = 50), "on the scale"),
        (lambda: stats.power(t, effect = 5), "more than the whole scale"),
        (lambda: stats.paired(t.derive(score = 1e200)), "size at most"),
        (lambda: stats.paired(t, scale = (1, 5)), "0 in row 0, outside the scale"),
        (lambda: stats.paired(t, scale = (1, 0)), "low below high"),
        (lambda: stats.paired(t, level = 95), "between 0 and 1"),
        (lambda: stats.paired(t, method = "welch"), "choose from"),
        (lambda: stats.paired(t, lost = "keep"), "drop, zero"),
        (lambda: stats.paired(t, method = "bca", cluster = "item"), "does not support cluster"),
        (lambda: stats.paired(t, cluster = "arm"), "two clusters"),
        (lambda: stats.paired(t, method = "percentile", iterations = 1000000000), "iterations"),
        (lambda: stats.paired(t, method = "bca", iterations = 100, level = 0.999), "raise iterations"),
        (lambda: stats.paired(t.derive(level = 1), by = ["level"]), "rename"),
        (lambda: stats.paired(t.derive(status = "ok")), 'status "ok"'),
        (lambda: stats.paired(t.derive(status = "valid", score = None)), "call grade"),
        (lambda: stats.paired(t.derive(score = float("inf"))), "finite"),
        (lambda: stats.paired(t.derive(score = 0.5), method = "mcnemar"), "a pass or a fail"),
        (lambda: stats.paired(t.derive(score = 7), method = "anytime"), "bounded scale"),
        (lambda: stats.paired(t.head(0)), "no rows"),
        (lambda: stats.pass_at_k(t.where(arm = "control"), 2), "more than 1 run"),
        (lambda: stats.pass_at_k(t, 1), 'add "arm" to by'),
        (lambda: stats.pass_at_k(make_arms(a = [0.5]), 1), "passes and fails"),
        (lambda: stats.kappa(t, "score", "arm"), "same type"),
        (lambda: stats.equivalence(t, 0), "margin"),
        (lambda: stats.power(t, repeats = 5), "one run per item"),
    ]:
        assert.fails(call, message)

def test_stratified_rejects_records_without_repeats():
    t = make_arms(3, control = [0, 1], treatment = [1, 1])
    assert.fails(lambda: stats.stratified(t.where(repeat = 0)), "one run per arm.*stats.paired")
    assert.fails(lambda: stats.stratified(t.derive(output = lambda r: str(r.item))), "same output.*stats.paired")
    r = stats.stratified(t.derive(output = lambda r: str(r.repeat)))[0]
    assert.true(r.se == 0 and r.high - r.low > 0.7, r.summary)

def test_stratified_rejects_duplicates_in_multi_item_strata():
    t = make_arms(3, control = [0, 1, 0, 1], treatment = [1, 1, 0, 1]).derive(task = lambda r: r.item // 2, output = lambda r: str(r.item))
    assert.fails(lambda: stats.stratified(t, strata = "task"), "same output.*stats.paired")
    assert.eq(stats.stratified(t.where(repeat = 0), strata = "task")[0].n, 8)

def test_lost_zero_can_separate_saturated_arms():
    t = make_arms(control = [1] * 10, treatment = [1, 1] + [None] * 8)
    assert.contains(stats.paired(t, lost = "zero")[0].summary, "lower than control by 0.800")
    assert.eq(stats.equivalence(t, 0.1, lost = "zero")[0].equivalent, False)

def test_default_interval_contains_estimate():
    assert.eq(stats.kappa(table([{"a": i % 5, "b": i % 5} for i in range(100)]), "a", "b", level = 0.9)[0].high, 1)
    assert.eq(stats.paired(make_arms(control = [1] * 30, treatment = [0] * 30), level = 0.5)[0].low, -1)

def test_a_missing_standard_error_has_a_reason():
    t = make_arms(control = [0], treatment = [1])
    for r in [stats.paired(t)[0], stats.mean(t, by = ["arm"])[0]]:
        assert.eq(r.se, None)
        assert.contains(r.note, "too few units")

def test_unnumbered_repeats_are_averaged_once_numbered():
    t = table([{"item": g, "score": s} for g, scores in {"a": [1, 0], "b": [1] * 8}.items() for s in scores])
    assert_columns_near(stats.mean(t.derive(repeat = list(range(len(t)))))[0], estimate = 0.75, se = 0.25)

def test_python_rng_matches_reference():
    # The first "python" line of internal/stats/testdata/reference.jsonl.
    t = make_repeats(
        e = ([0.2, 0.4, 0.45], [0.6, 0.83, 0.4]),
        d = ([0.75, 0.5, 1], [1, 1, 0.71]),
        c = ([0.13, 0.31], [0.5, 0.17, 0.66]),
        b = ([0.6, 0.6, 0.6], [0.8, 0.59, 1]),
        a = ([0.07, 0.9, 0.52, 0.33], [0.4, 0.95]),
    )
    assert_columns_near(stats.stratified(t, method = "percentile", rng = "python", seed = 7, level = 0.9)[0], 1e-14, low = 0.09483333333333335, high = 0.32816666666666666)
    assert.fails(lambda: stats.stratified(t, rng = "python"), "percentile")

def test_clusters_of_one_size_are_analysed_as_their_means():
    t = make_arms(control = [0] * 8, treatment = [1, 1, 1, 0, 0, 0, 1, 1]).derive(topic = lambda r: r.item // 2)
    for method in [None, "t"]:
        expected = stats.paired(make_arms(control = [0] * 4, treatment = [1, 0.5, 0, 1]), method = method)[0]
        assert_columns_near(stats.paired(t, cluster = "topic", method = method)[0], 1e-12, low = expected.low, high = expected.high, n = 8, clusters = 4)

def test_pairwise_compares_more_than_two_arms():
    t = make_arms(a = [0] * 20, b = [1] * 6 + [0] * 14, c = [1] * 2 + [0] * 18)
    assert.eq(stats.pairwise(t)["comparison"], ["b - a", "c - a", "c - b"])
    assert.eq(stats.pairwise(t, control = "b")["comparison"], ["a - b", "c - b"])
    r = stats.pairwise(t, method = "mcnemar")[0]
    assert_columns_near(r, p = 2 / 64, p_adjusted = 6 / 64)
    assert.contains(r.summary, "does not survive")
    assert.true("survive" not in stats.adjust(stats.pairwise(t, method = "mcnemar").head(1))[0].summary)

def test_adjust_counts_only_the_tests_made_in_each_family():
    t = table([{"family": f, "p": p} for f, p in [("x", 0.01), ("y", 0.02), ("x", None), ("x", 0.04)]])
    assert.eq(stats.adjust(t, by = ["family"])["p_adjusted"], [0.02, 0.02, None, 0.04])
    assert_columns_near(stats.adjust(t, "bh")[0], p_adjusted = 0.03)

def test_equivalence_requires_sufficient_sample():
    few, many = [stats.equivalence(make_arms(control = [0, 1] * n, treatment = [0, 1] * n), 0.05)[0] for n in [5, 50]]
    assert_columns_equal(few, equivalent = False, level = 0.9)
    assert.true(many.equivalent and many.p < 0.05 and few.p > 0.05)
    assert_columns_equal(stats.equivalence(make_arms(control = [1] * 100, treatment = [1] * 100), 0.05)[0], equivalent = None)

def test_pass_k_omits_items_with_too_few_valid_repeats():
    t = make_repeats(a = ([1, 0, 0], []), b = ([1, None, None], []))
    r = stats.pass_at_k(t, 2)[0]
    assert_columns_near(r, estimate = 2 / 3, n = 1, worst_low = 2 / 3, worst_high = 5 / 6)
    assert.contains(r.note, "1 item with fewer than 2")

def test_power_accounts_for_items_and_repeats():
    # Identical repeats add no power. Without variance between items, a repeat adds as much power as an item.
    copies = stats.power(make_arms(2, control = [0, 0, 1, 0], treatment = [1, 0, 0, 1]), repeats = [1, 9], items = 100)
    assert.eq(copies[0].detectable, copies[1].detectable)
    noisy = stats.power(make_repeats(a = ([0, 1], [1, 0]), b = ([1, 0], [0, 1])), repeats = [1, 4], items = [100, 400], method = "z")
    assert_columns_near(noisy[1], detectable = noisy[2].detectable, calls = 800, between_variance = 0, within_variance = 1)

def get_verdict_fraction(verdicts, effect, *names):
    return sum(verdicts.where(lambda r: r.effect == effect and r.verdict in names)["share"])

def test_rehearse_detects_small_sample_bootstrap_undercoverage():
    design = {"items": 5, "repeats": 3, "criteria": 5}
    bootstrap = rehearse(lambda t: stats.stratified(t, method = "percentile", level = 0.9, iterations = 500), design)
    assert.near(get_verdict_fraction(bootstrap, 0, "higher", "lower"), 0.18, 0.03)
    assert.true(get_verdict_fraction(rehearse(lambda t: stats.stratified(t, level = 0.9), design), 0, "higher", "lower") < 0.1)

def test_rehearse_detects_pseudoreplication():
    design = struct(items = 10, repeats = 5, identical = True)
    assert.true(get_verdict_fraction(rehearse(lambda t: stats.unpaired(t, unit = "record"), design, studies = 400), 0, "higher", "lower") > 0.3)
    assert.true(get_verdict_fraction(rehearse(stats.paired, design, studies = 400), 0, "higher", "lower") < 0.08)

def test_rehearse_power_matches_stats_power():
    pilot = make_arms(control = [0] * 40 + [1] * 10 + [0] * 50, treatment = [1] * 40 + [0] * 60)
    found = rehearse(lambda t: stats.paired(t)[0].low > 0, {"items": 40}, effects = 0.3)
    assert.near(get_verdict_fraction(found, 0.3, True), stats.power(pilot, effect = 0.3, items = 40)[0].power, 0.05)

def test_rehearse_validates_design():
    assert.fails(lambda: rehearse(stats.paired, {"item": 5}), 'did you mean "items"')
    assert.fails(lambda: rehearse(stats.paired, {"items": 5, "rate": 0.9}, [0.2]), "rate . effect")
    assert.fails(lambda: rehearse(lambda t: t, {"items": 5}), "expected one")

def test_rehearse_rejects_side_effects():
    rehearsed = lambda analysis: lambda: rehearse(analysis, {"items": 5}, studies = 2)
    assert.fails(rehearsed(lambda t: t.write("x.jsonl")), "not allowed inside rehearse")
    assert.fails(rehearsed(lambda t: publish("x", t)), "not allowed inside rehearse")
    assert.fails(rehearsed(lambda t: run_arms(table([{"q": "?"}]), {"a": "{q}"}, [model("llamacpp/m")])), "not allowed inside rehearse")
    assert.eq(exists("x.jsonl"), False)
