def make_records(scores):
    return table([
        {"model": model, "item": item, "arm": arm, "repeat": i, "score": score, "output": "%s %s" % (arm, score)}
        for (model, item, arm), repeats in scores.items()
        for i, score in enumerate(repeats)
    ])

def test_flips_sorts_by_descending_difference():
    t = make_records({
        ("m", "near", "control"): [1, 0, 0],
        ("m", "near", "treatment"): [0, 1, 1],
        ("m", "far", "control"): [1],
        ("m", "far", "treatment"): [0],
    })
    assert.eq(flips(t).rows(), [
        {"model": "m", "item": "far", "control_score": 1, "treatment_score": 0, "control_output": "control 1", "treatment_output": "treatment 0"},
        {"model": "m", "item": "near", "control_score": 1 / 3, "treatment_score": 2 / 3, "control_output": "control 0", "treatment_output": "treatment 1"},
    ])

def test_flips_groups_by_model():
    t = make_records({("m", "a", "control"): [1], ("m", "a", "treatment"): [0], ("n", "a", "control"): [0], ("n", "a", "treatment"): [1]})
    assert.eq(flips(t)["model"], ["m", "n"])
    assert.eq(flips(t, compare = "model").select("arm", "m_score").rows(), [{"arm": "control", "m_score": 1}, {"arm": "treatment", "m_score": 0}])

def test_flips_ignores_lost_records_and_rounding_error():
    t = make_records({
        ("m", "lost", "control"): [1],
        ("m", "lost", "treatment"): [None],
        ("m", "same", "control"): [0.1, 0.2, 0.3],
        ("m", "same", "treatment"): [0.3, 0.2, 0.1],
        ("m", "ruled out", "control"): [1],
        ("m", "ruled out", "treatment"): [0],
    }).derive(status = lambda r: "excluded" if r.score == 0 else "valid")
    assert.eq(len(flips(t)), 0)

def test_flips_rejects_invalid_arguments():
    t = make_records({("m", "a", "control"): [1], ("m", "a", "treatment"): [0]})
    both = concat([t.derive(claim = "x"), t.derive(claim = "y")])
    assert.fails(lambda: flips(both), "pass the column that distinguishes them in by")
    assert.eq(flips(both, by = "claim")["claim"], ["x", "y"])
    assert.fails(lambda: flips(t.drop("score")), "grade them first")
    assert.fails(lambda: flips(t.head(1)), "fewer than two distinct values")
