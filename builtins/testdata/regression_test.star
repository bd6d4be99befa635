def make_run(scores, **columns):
    return table([dict(item = "q%d" % i, score = score, **columns) for i, score in enumerate(scores)])

def get_verdicts(records, baseline, **options):
    return check_regression(records, baseline, margin = 0.05, **options)["verdict"]

BASELINE = make_run([1] * 160 + [0] * 40)

def test_verdict_follows_the_loss():
    assert.eq(get_verdicts(BASELINE, BASELINE), ["pass"])
    assert.eq(get_verdicts(make_run([1] * 200), BASELINE), ["pass"])
    assert.eq(get_verdicts(make_run([1] * 150 + [0] * 50), BASELINE), ["inconclusive"])
    assert.eq(get_verdicts(make_run([1] * 100 + [0] * 100), BASELINE), ["fail"])
    assert.eq(get_verdicts(BASELINE.head(10), BASELINE.head(10)), ["inconclusive"])

def test_saturated_runs_pass_only_at_the_top():
    result = check_regression(make_run([1] * 200), make_run([1] * 200), 0.05)[0]
    assert.eq(result.verdict, "pass")
    assert.contains(result.summary, "is ruled out")
    assert.true(result.p < 0.05)
    assert.eq(get_verdicts(make_run([0] * 200), make_run([0] * 200)), ["inconclusive"])

def test_lost_records_cannot_produce_a_pass():
    assert.eq(get_verdicts(make_run([None] * 40 + [1] * 120 + [0] * 40), BASELINE), ["inconclusive"])
    assert.eq(get_verdicts(BASELINE.head(150), BASELINE), ["inconclusive"])
    assert.eq(get_verdicts(make_run([None] * 200), BASELINE), ["inconclusive"])
    assert.eq(get_verdicts(BASELINE, make_run([1] * 160 + [None] * 40)), ["inconclusive"])
    assert.eq(get_verdicts(BASELINE.head(199), BASELINE), ["pass"])

def test_empty_and_unextracted_answers_count_as_wrong():
    def grade_outputs(outputs):
        return grade(table([{"item": str(i), "output": output, "target": 1} for i, output in enumerate(outputs)]), graders.number())

    for output in ["", " \n", "I cannot say."]:
        result = check_regression(grade_outputs(["1", output] * 100), grade_outputs(["1"] * 200), 0.05)[0]
        assert.eq((result.verdict, result.estimate), ("fail", -0.5))

def test_models_are_matched_by_name_only_if_there_are_several():
    def make_models(**scores):
        return table([row for model in scores for row in make_run(scores[model], model = model).rows()])

    right = [1] * 200
    assert.eq(get_verdicts(make_models(new = right), make_models(old = right)), ["pass"])
    assert.eq(get_verdicts(make_models(a = right, b = [0, 1] * 100), make_models(a = right, b = right)), ["pass", "fail"])
    assert.eq(get_verdicts(make_models(a = right), make_models(a = right, b = right)), ["pass", "inconclusive"])
    assert.eq(get_verdicts(make_models(a = right, b = right), make_models(a = right)), ["pass", "inconclusive"])

def test_invalid_arguments_are_errors():
    assert.fails(lambda: check_regression(BASELINE, BASELINE, 5), "margin: got 5")
    assert.fails(lambda: check_regression(BASELINE, BASELINE, -0.1), "margin: got -0.1")
    assert.fails(lambda: check_regression(BASELINE.head(0), BASELINE, 0.05), "current run has no records")
    assert.fails(lambda: check_regression(BASELINE, BASELINE.drop("score"), 0.05), "the baseline run")
