results = table([
    {"claim": "steps", "model": "small", "estimate": 0.3, "low": 0.1, "high": 0.5, "verdict": "Stable"},
    {"claim": "steps", "model": "large", "estimate": None, "low": None, "high": None, "verdict": None},
])

def make_records(scores):
    return table([
        {"item": item, "arm": arm, "repeat": repeat, "score": score}
        for (item, arm), repeats in scores.items()
        for repeat, score in enumerate(repeats)
    ])

def test_plot_module_has_expected_members():
    assert.eq(dir(plot), ["forest", "histogram", "paired", "power", "ranking", "verdicts"])
    assert.eq(dir(plot.forest(results)), ["table", "write"])

def test_forest_exposes_plotted_table():
    drawn = plot.forest(results, thresholds = 0.2).table
    assert.eq(drawn.rows()[0], dict(results.rows()[0], thresholds = [0.2]))
    assert.eq(plot.forest(results.derive(threshold = 0.2)).table["thresholds"][0], [-0.2, 0.2])
    assert.eq(plot.forest(results, label = "model").table.columns[:2], ["model", "estimate"])

def test_paired_averages_repeats_and_omits_lost_records():
    drawn = plot.paired(make_records({
        ("a", "control"): [1, 0],
        ("a", "treatment"): [1, None],
        ("b", "control"): [1, 1],
        ("b", "treatment"): [None, None],
    })).table
    assert.eq(drawn.rows(), [
        {"item": "a", "control_mean": 0.5, "treatment_mean": 1.0},
        {"item": "b", "control_mean": 1.0, "treatment_mean": None},
    ])

def test_histogram_groups_by_arm_by_default():
    scored = make_records({("a", "control"): [0, 0, 1], ("a", "treatment"): [1, 1, None]})
    assert.eq(plot.histogram(scored).table["count"], [2, 1, 0, 2])
    assert.eq(plot.histogram(scored, by = []).table["count"], [2, 3])

def test_power_infers_x_column():
    curves = table([{"effect": e, "items": n, "power": e * n / 10} for e in [0.1, 0.2] for n in [10, 20, 40]])
    assert.eq(plot.power(curves).table.columns, ["items", "power", "effect", "target"])
    assert.fails(lambda: plot.power(curves, by = []), "two points at items 10")

def test_write_saves_plot_file():
    plot.verdicts(results, title = "a < b").write("plots/grid.svg")
    assert("a &lt; b" in read_text("plots/grid.svg"))
    assert.fails(lambda: plot.verdicts(results).write("grid.gif"), ".svg, .png or .pdf")

def test_plot_rejects_invalid_arguments():
    scored = make_records({("a", "control"): [1], ("a", "treatment"): [None]})
    assert.fails(lambda: plot.forest(scored), "estimate")
    assert.fails(lambda: plot.forest(results.head(0)), "no rows")
    assert.fails(lambda: plot.forest(results, thresholds = float("inf")), "finite")
    assert.fails(lambda: plot.forest(concat([results] * 101)), "at most 200")
    assert.fails(lambda: plot.verdicts(concat([results, results])), "two rows have claim")
    assert.fails(lambda: plot.histogram(scored, "arm"), "arm")
    assert.fails(lambda: plot.histogram(scored, bins = -1), "bins: got -1")
    assert.fails(lambda: plot.paired(scored, control = "contrl"), "did you mean")
    assert.fails(lambda: plot.paired(scored), "nothing to draw")
