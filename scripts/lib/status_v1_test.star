load("status_v1.star", "DECAYING", "DRIFT", "REVERSED", "STABLE", "UNOBSERVABLE", "status_v1")

def records(control, treatment, repeats = 1):
    return table([
        {"item": i, "arm": arm, "repeat": repeat, "score": score}
        for arm, scores in {"control": control, "treatment": treatment}.items()
        for i, score in enumerate(scores)
        for repeat in range(repeats)
    ])

def cell(control, treatment, **options):
    return stats.paired(records(control, treatment), **options)[0]

def row(estimate, low, high, scale = (0, 1)):
    return {
        "estimate": estimate,
        "low": low,
        "high": high,
        "scale_low": scale[0],
        "scale_high": scale[1],
        "saturated": False,
        "control_n": 50,
        "treatment_n": 50,
        "clusters": None,
    }

def test_stable_needs_both_the_interval_and_the_threshold():
    assert.eq(status_v1(row(0.3, 0.1, 0.5)), STABLE)
    assert.eq(status_v1(row(0.3, -0.1, 0.7)), DRIFT)
    assert.eq(status_v1(row(0.1, 0.09, 0.11)), DRIFT)

def test_rounding_decides_nothing():
    assert.eq(status_v1(row(0.7 - 0.5, 0.1, 0.3)), STABLE)
    assert.eq(status_v1(row(0.5 - 0.7, -0.3, -0.1)), REVERSED)
    assert.eq(status_v1(row(0.2 - 1e-8, 0.1, 0.3)), DRIFT)
    assert.eq(status_v1(row(0.3, 1e-16, 0.6)), DRIFT)
    assert.eq(status_v1(row(-0.3, -0.6, -1e-16)), DRIFT)

def test_the_threshold_follows_the_scale():
    assert.eq(status_v1(row(0.7, 0.5, 0.9, scale = (1, 5))), DRIFT)
    assert.eq(status_v1(row(0.8, 0.5, 1.1, scale = (1, 5))), STABLE)

def test_the_claim_says_which_way_is_better():
    assert.eq(status_v1(row(-0.3, -0.5, -0.1), better = "lower"), STABLE)
    assert.eq(status_v1(row(0.3, 0.1, 0.5), better = "lower"), REVERSED)
    assert.fails(lambda: status_v1(row(0.3, 0.1, 0.5), better = "less"), "higher")

def test_unobservable_comes_first():
    assert.eq(status_v1(cell([10, 20, 30, 40], [110, 121, 130, 142])), UNOBSERVABLE)
    assert.eq(status_v1(cell([1] * 10, [1] * 10)), UNOBSERVABLE)
    assert.eq(status_v1(cell([0] * 10, [0] * 10), prior = STABLE), UNOBSERVABLE)
    assert.eq(status_v1(cell([0.5] * 10, [0.5] * 10)), DRIFT)

def test_constant_arms_at_opposite_bounds_are_decisive():
    for method in [None, "t"]:
        assert.eq(status_v1(cell([0] * 10, [1] * 10, method = method)), STABLE)
        assert.eq(status_v1(cell([1] * 10, [0] * 10, method = method)), REVERSED)

def test_under_two_units_there_is_no_verdict():
    assert.eq(status_v1(cell([0], [1])), None)
    assert.eq(status_v1(cell([0, 1], [None, None]), prior = STABLE), None)
    assert.eq(status_v1(stats.paired(records([0], [1], repeats = 50))[0]), None)
    assert.eq(status_v1(stats.unpaired(records([0] * 20, [1]), unit = "record")[0]), None)

def test_one_rule_serves_both_instruments():
    copied = records([0, 0, 0, 0, 0, 1, 1, 1, 1, 1], [1, 1, 1, 0, 0, 1, 1, 1, 1, 1], repeats = 5)
    assert.eq(status_v1(stats.unpaired(copied, unit = "record")[0]), STABLE)
    assert.eq(status_v1(stats.paired(copied)[0]), DRIFT)

def test_decaying_is_stable_then_measured_and_not():
    assert.eq(status_v1(row(0.3, 0.1, 0.5), prior = STABLE), STABLE)
    assert.eq(status_v1(row(0.1, -0.1, 0.3), prior = STABLE), DECAYING)
    assert.eq(status_v1(row(-0.3, -0.5, -0.1), prior = STABLE), DECAYING)
    assert.eq(status_v1(row(0.1, -0.1, 0.3), prior = DRIFT), DRIFT)
    assert.fails(lambda: status_v1(row(0.1, -0.1, 0.3), prior = "stable"), "earlier verdict")

def test_one_run_never_gives_decaying():
    seen = set([
        status_v1(cell([1] * a + [0] * (10 - a), [1] * b + [0] * (10 - b)), better = better)
        for a in range(11)
        for b in range(11)
        for better in ["higher", "lower"]
    ])
    assert.eq(sorted(seen), sorted([STABLE, REVERSED, DRIFT, UNOBSERVABLE]))
