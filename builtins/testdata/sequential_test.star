_cases = table([{"id": i, "question": "q", "topic": "t"} for i in range(20)])
_arms = {"control": "{question}", "treatment": "{question}!"}

def test_run_sequential_test_rejects_bad_arguments_before_any_call():
    for arguments, message in [
        ({"arms": {"only": "{question}"}}, "arms: got 1, expected 2"),
        ({"looks": 0}, "looks: got 0"),
        ({"looks": 21}, "looks: got 21"),
        ({"level": 95}, "level: got 95"),
        ({"margin": 0}, "margin: got 0"),
        ({"lost": "keep"}, "keep"),
        ({"cluster": "topic"}, "got 1 unit"),
        ({"cluster": "topics"}, "cluster: .*topics"),
        ({"cluster": "status"}, "rename it"),
        ({"cases": concat([_cases, _cases.head(1)])}, "same id"),
        ({"grader": graders.exact}, "call it"),
        ({"repeat": 2}, "repeats"),
    ]:
        defaults = {"cases": _cases, "arms": _arms, "models": ["openai/small"], "grader": graders.exact()}
        assert.fails(lambda: run_sequential_test(**(defaults | arguments)), message)

def _simulate_records(design):
    studies = []
    rehearse(lambda records: studies.append(records), design, studies = 1)
    return studies[0]

def _get_share(verdicts, label):
    return verdicts.where(verdict = label)[0].share

def test_power_agrees_with_rehearse_on_sequential_test():
    plan = stats.power(_simulate_records({"items": 4000}), effect = 0.15, items = 200, looks = 5)[0]
    verdicts = rehearse(stats.paired, {"items": 200, "looks": 5}, effects = [0.15], studies = 200)
    assert.near(plan.power, _get_share(verdicts, "higher"), 0.07)
    assert.near(plan.expected_calls, verdicts[0].expected_calls, 20)
    assert.true(plan.expected_calls < 0.85 * plan.calls)

def test_power_agrees_with_rehearse_on_clusters():
    design = {"items": 4000, "cluster_size": 10, "spread": 0.3, "interaction": 1}
    pilot = _simulate_records(design)
    items = stats.power(pilot, effect = 0.2, cluster = "cluster")[0].items_needed
    assert.true(items > 2 * stats.power(pilot, effect = 0.2)[0].items_needed)
    verdicts = rehearse(lambda records: stats.paired(records, cluster = "cluster"), design | {"items": items}, effects = [0.2], studies = 300)
    assert.near(_get_share(verdicts, "higher"), 0.8, 0.1)
    assert.fails(lambda: stats.power(pilot, cluster = "model"), "got 1 cluster")

def test_rehearse_draws_continuous_scores_with_requested_moments():
    for sd, spread in [(0.05, 0.5), (1.5, 0), (1.5, 0.5), (4, 0.9)]:
        row = stats.paired(_simulate_records({"items": 4000, "scale": (1, 10), "rate": 7, "sd": sd, "spread": spread}))[0]
        assert.near(row.control_mean, 7, 0.06 * sd)
        assert.near(row.control_sd, sd, 0.05 * sd)
        assert.near(row.se * math.sqrt(4000), sd * math.sqrt(2 * (1 - spread)), 0.06 * sd)
    assert.fails(lambda: _simulate_records({"items": 10, "sd": 0.5}), "sd: got 0.5")
    assert.fails(lambda: _simulate_records({"items": 10, "sd": 0.1, "criteria": 3}), "criteria: got 3")

def test_paired_inherits_level_of_sequential_test():
    strict = _simulate_records({"items": 100, "looks": 4, "level": 0.99})
    assert.eq(stats.paired(strict)[0].low, stats.paired(strict, level = 0.99)[0].low)
    assert.eq([stats.paired(strict)[0].level, stats.paired(strict, level = 0.95)[0].level], [0.99, 0.95])
    assert.eq(stats.equivalence(strict, 0.1)[0].level, 0.98)
    assert.eq(stats.paired(strict.drop("sequential_design"))[0].level, 0.95)
    mixed = concat([strict.derive(study = 1), _simulate_records({"items": 100, "looks": 4}).derive(study = 2)])
    assert.fails(lambda: stats.paired(mixed, by = ["study"]), "level: got sequential tests at 0.99 and 0.95")
