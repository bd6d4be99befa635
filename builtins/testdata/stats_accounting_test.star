EMPTY = {"status": "invalid", "reason": "empty output", "score": None}
OUTAGE = {"status": "invalid", "reason": "503: overloaded", "score": None}

def make_record(outcome, **keys):
    """Returns a record from a score, or from a dict of columns."""
    columns = outcome if type(outcome) == "dict" else {"score": outcome}
    return {"status": "valid", "reason": None} | keys | columns

def make_arms(**outcomes):
    """Returns one record per item and arm, from a list of outcomes per arm."""
    return table([make_record(x, item = i, arm = arm) for arm in outcomes for i, x in enumerate(outcomes[arm])])

def make_repeats(*items):
    """Returns one arm's records, from a list of outcomes per item."""
    return table([make_record(x, item = i, repeat = r) for i, runs in enumerate(items) for r, x in enumerate(runs)])

def make_factorial(*arms):
    """Returns 20 items for each arm, whose digits are the factors polite, role and steps. Only role has an effect."""
    return table([
        {"item": i, "arm": arm, "polite": int(arm[0]), "role": int(arm[1]), "steps": int(arm[2]), "score": float(i < 8 + 6 * int(arm[1]))}
        for arm in arms
        for i in range(20)
    ])

def test_equivalence_is_none_when_missing_records_could_change_it():
    for missing in [EMPTY, OUTAGE, {"score": 0, "stop_reason": "length"}, {"score": 0, "unextracted": True}]:
        records = make_arms(control = [0, 1] * 200 + [0] * 400, treatment = [0, 1] * 200 + [missing] * 400)
        for paired in [True, False]:
            row = stats.equivalence(records, 0.3 if not paired else 0.05, paired = paired)[0]
            assert.eq((row.fragile, row.equivalent), (True, None), row.summary)
            assert.contains(row.summary, "not shown to be within")

def test_equivalence_is_none_with_lost_records_on_an_unbounded_scale():
    records = make_arms(control = [10, 21] * 50, treatment = [11, 20] * 25 + [EMPTY] * 50)
    assert.eq(stats.equivalence(records, 5)[0].equivalent, None)

def test_equivalence_tolerates_one_lost_record():
    records = make_arms(control = [0, 1] * 200, treatment = [EMPTY, 1] + [0, 1] * 199)
    assert.eq(stats.equivalence(records, 0.05)[0].equivalent, True)

def test_pass_at_k_counts_an_empty_answer_as_a_failed_sample():
    records = make_repeats([1, 0, 0, 0, 0], [0, 0, 0, 0, EMPTY], [1, 1, 1, 1, EMPTY], [EMPTY] * 5)
    row = stats.pass_at_k(records, 5)[0]
    assert.eq((row.estimate, row.n, row.lost, row.note), (0.5, 4, 0, "7 empty answers scored 0"))
    assert.near(stats.pass_at_k(records, 1)[0].estimate, 5 / 20)
    assert.near(stats.pass_hat_k(records, 4)[0].estimate, (1 / 5) / 4)
    assert.eq(stats.pass_at_k(records, 5, empty = "drop")[0].n, 1)

def test_pass_at_k_does_not_count_an_outage_as_a_failed_sample():
    assert.eq(stats.pass_at_k(make_repeats([1, OUTAGE], [1, 1]), 1)[0].estimate, 1)

def test_empty_zero_scores_empty_answers_and_drops_outages():
    excluded = EMPTY | {"status": "excluded"}
    records = make_arms(control = [1, 1, 1, 1, 1], treatment = [1, EMPTY, OUTAGE, excluded, 1])
    treatment = records.where(arm = "treatment")
    assert.eq(stats.mean(treatment)[0].estimate, 1)
    assert.near(stats.mean(treatment, empty = "zero")[0].estimate, 2 / 3)
    assert.near(stats.mean(treatment, empty = "zero", lost = "zero")[0].estimate, 2 / 4)
    for function in [stats.paired, stats.unpaired, stats.pairwise]:
        row = function(records, empty = "zero")[0]
        assert.near(row.estimate, -1 / 3)
        assert.eq((row.treatment_lost, row.treatment_excluded, row.saturated), (1, 1, False))
    assert.fails(lambda: stats.mean(treatment, empty = "keep"), "drop, zero")

def test_empty_zero_uses_minimum_of_grader_scale():
    graded = {"score": 5, "score_min": 1, "score_max": 5}
    row = stats.mean(make_arms(a = [EMPTY, graded, graded, graded]), empty = "zero")[0]
    assert.eq((row.estimate, row.scale_low, row.note), (4, 1, "1 empty answer scored 1"))

def test_empty_zero_still_counts_a_truncated_answer_as_cut_off():
    truncated = EMPTY | {"stop_reason": "length"}
    row = stats.paired(make_arms(control = [1] * 20, treatment = [1] * 5 + [truncated] * 15), empty = "zero")[0]
    assert.eq((row.estimate, row.treatment_cut_off, row.fragile), (-0.75, 15, True))

def test_repeated_questions_without_item_name_the_column():
    for name, counter in [("question_id", "repeat"), ("Question ID", "copy"), ("task_id", "trial"), ("prompt", "copy"), ("puzzle", "repeat"), ("puzzle", "epoch")]:
        records = table([{"subject": q % 2, name: "q%d" % q, counter: r, "score": q % 2} for q in range(10) for r in range(5)])
        hint = 'rename.item = "%s"' % name
        assert.fails(lambda: stats.mean(records), hint)
        assert.fails(lambda: stats.unpaired(concat([records.derive(arm = "control"), records.derive(arm = "treatment")])), hint)
        assert.eq(stats.mean(records.rename(item = name).derive(repeat = list(range(50))))[0].n, 10)
        assert.eq(stats.mean(records, cluster = name)[0].clusters, 10)
        assert.eq(stats.mean(records, by = [counter])["n"], [10] * 5)

def test_paired_without_item_names_the_column():
    records = make_arms(control = [0, 1], treatment = [1, 1]).rename(question_id = "item")
    assert.fails(lambda: stats.paired(records), 'rename.item = "question_id"')
    assert.eq(stats.unpaired(records)[0].n, 4)

def test_distinct_questions_without_item_are_items():
    questions = ["Which is true?"] * 3 + ["q%d" % i for i in range(17)]
    records = table([{"question": q, "prompt": i % 2, "subject": i % 4, "run": i // 10, "score": i % 2} for i, q in enumerate(questions)])
    assert.eq(stats.mean(records)[0].n, 20)
    assert.eq(stats.mean(table([{"question": "q", "repeat": i, "score": i % 2} for i in range(8)]))[0].n, 8)

def test_pool_rejects_different_mixes_of_arms():
    for arms, column in [(["000", "001", "111"], "arm"), (["000", "001", "110", "101"], "role"), (["000", "010", "011", "100"], "arm")]:
        for pool in [["arm"], []]:
            records = make_factorial(*arms)
            assert.fails(lambda: stats.paired(records, compare = "polite", control = 0, treatment = 1, pool = pool), 'different mixes of "%s"' % column)

def test_pool_accepts_a_balanced_design():
    for arms in [["000", "001", "010", "011", "100", "101", "110", "111"], ["000", "011", "101", "110"], ["010", "110"]]:
        records = make_factorial(*arms).derive(label = lambda r: "arm " + r.arm, tone = lambda r: ["plain", "please"][r.polite])
        assert.eq(stats.paired(records, compare = "polite", control = 0, treatment = 1, pool = ["arm"])[0].estimate, 0)

def test_pool_rejects_different_mixes_of_models():
    def make_models(control, treatment):
        return table([
            {"item": i, "arm": arm, "model": name, "repeat": r, "score": float(name == "a")}
            for arm, names in {"control": control, "treatment": treatment}.items()
            for r, name in enumerate(names.elems())
            for i in range(20)
        ])

    for control, treatment in [("ab", "a"), ("ab", "ac"), ("ab", "cd"), ("ab", "aab")]:
        for function in [stats.paired, stats.unpaired, stats.pairwise]:
            assert.fails(lambda: function(make_models(control, treatment), pool = ["model"]), 'different mixes of "model"')
    assert.eq(stats.paired(make_models("ab", "aabb"), pool = ["model"])[0].estimate, 0)
    assert.eq(stats.paired(make_models("ab", "ab").head(79), pool = ["model"])[0].n, 20)

def test_mean_is_summarised_and_drawn_against_its_reference():
    records = make_arms(low = [1] * 20 + [0] * 80, middle = [1] * 52 + [0] * 48, high = [1] * 80 + [0] * 20)
    means = stats.mean(records, by = ["arm"], against = 0.5)
    for row, clause in zip(means, ["lower than 0.5", "not clearly different from 0.5", "higher than 0.5"]):
        assert.contains(row.summary, clause)
    assert.eq(plot.forest(means.derive(threshold = 0.25)).table[0].thresholds, [0.25, 0.75])
    verdicts = rehearse(lambda t: stats.mean(t.where(arm = "control"), against = 0.5), {"items": 100, "rate": 0.1}, studies = 20)
    assert.eq(verdicts["verdict"], ["lower"])

def test_kappa_interval_does_not_narrow_with_duplicate_rows():
    for disagreements in [0, 4]:
        labels = table([{"item": i, "a": i % 2, "b": (i + int(i < disagreements)) % 2} for i in range(20)])
        expected = stats.kappa(labels.drop("item"), "a", "b")[0]
        for copies in [1, 5]:
            row = stats.kappa(concat([labels] * copies), "a", "b")[0]
            for name in ["estimate", "low", "high", "se"]:
                assert.near(row[name], expected[name], 1e-9, name)
