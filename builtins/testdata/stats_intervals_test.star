def make_pairs(control, treatment, cluster_size = 1):
    return table([
        {"item": i, "subject": i // cluster_size, "arm": arm, "score": score}
        for arm, scores in {"control": control, "treatment": treatment}.items()
        for i, score in enumerate(scores)
    ])

def assert_near_t(default, textbook):
    ratio = (default.high - default.low) / (textbook.high - textbook.low)
    assert.true(ratio >= 1 and ratio < 1.15, "width ratio %s" % ratio)

def test_gain_in_every_cluster_is_significant():
    control = [int(i < 100 + 4 * subject) for subject in range(23) for i in range(250)]
    treatment = [int(i < 110 + 4 * subject + subject % 6) for subject in range(23) for i in range(250)]
    records = make_pairs(control, treatment, 250)
    result = stats.paired(records, cluster = "subject")[0]
    assert.true(result.p < 1e-10)
    assert_near_t(result, stats.paired(records, cluster = "subject", method = "t")[0])

def test_low_variance_rubric_interval_is_near_t():
    control = [6 + i % 3 for i in range(50)]
    records = make_pairs(control, [x + [0, 1, 0, -1, 1][i % 5] for i, x in enumerate(control)])
    for function, method in [(stats.paired, "t"), (stats.unpaired, "welch"), (stats.mean, "t")]:
        selected = records.where(lambda r: r.arm == "control") if function == stats.mean else records
        assert_near_t(function(selected, scale = (1, 10))[0], function(selected, method = method)[0])

def test_conclusion_is_the_same_with_and_without_a_scale():
    control = [40 + i % 30 for i in range(50)]
    for gains in [[4, 5, 6], [5, 5, 5]]:
        treatment = [x + gains[i % 3] for i, x in enumerate(control)]
        bounded = stats.paired(make_pairs(control, treatment), scale = (0, 100))[0]
        unbounded = stats.paired(make_pairs(control, treatment))[0]
        fractions = stats.paired(make_pairs([x / 100 for x in control], [x / 100 for x in treatment]))[0]
        assert.true(max(bounded.p, unbounded.p, fractions.p) < 1e-10)
        assert.near(bounded.low, unbounded.low, 1e-9)
        assert.near(bounded.low, 100 * fractions.low, 1e-9)

def test_equivalence_of_agreeing_pairs_uses_the_exact_bound():
    for pair_count, expected in [(45, False), (58, False), (59, True)]:
        scores = [i % 2 for i in range(pair_count)]
        result = stats.equivalence(make_pairs(scores, scores), margin = 0.05)[0]
        assert.eq((result.equivalent, result.method), (expected, "mcnemar"))
        assert.near(result.p, math.pow(0.95, pair_count), 1e-9)

def test_default_names_the_method_that_it_selected():
    pass_fail, graded = make_pairs([0, 1, 0], [1, 1, 0]), make_pairs([0, 0.5, 0], [1, 1, 0.25])
    assert.eq(stats.paired(pass_fail)[0].method, "bonett-price")
    assert.eq(stats.equivalence(pass_fail, margin = 0.1, paired = False)[0].method, "melded")
    assert.eq(stats.paired(graded)[0].method, "adaptive")
    assert.eq(stats.paired(graded, method = "bonett-price")[0].method, "bonett-price")
