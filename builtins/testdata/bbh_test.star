# BIG-Bench Hard, direct against chain of thought. The counts of correct answers are the authors';
# the other values are Student's t and exact McNemar on the same rows, computed independently.
EXPECTED = {
    # task: n, direct correct, CoT correct, SE, low, high, McNemar p, outputs without the answer phrase
    "sports_understanding": (250, 182, 244, 0.03016, 0.1886, 0.3074, 6.388e-15, 0),
    "date_understanding": (250, 159, 218, 0.03233, 0.1723, 0.2997, 5.545e-12, 1),
    "boolean_expressions": (250, 221, 232, 0.02140, 0.0018, 0.0862, 0.06143, 4),
    "snarks": (178, 109, 106, 0.04610, -0.1078, 0.0741, 0.8072, 3),
    "causal_judgement": (187, 119, 101, 0.04558, -0.1862, -0.0063, 0.04739, 1),
    "multistep_arithmetic_two": (250, 3, 119, 0.03211, 0.4008, 0.5272, 7.162e-34, 9),
    "word_sorting": (250, 126, 101, 0.03118, -0.1614, -0.0386, 0.002228, 146),
}

def grade_task(task, directory, arm, grader):
    path = [p for p in glob(shared + "/real/bbh/%s/%s*" % (directory, task)) if "metrics" not in p][0]
    outputs = table(read_json(path)["outputs"]).rename(output = "prediction")
    return grade(outputs.derive(item = list(range(len(outputs))), arm = arm), grader)

def test_paired_matches_reference_for_every_task():
    for task, (n, direct, cot, se, low, high, p, no_phrase) in EXPECTED.items():
        scored = concat([
            grade_task(task, "direct", "control", graders.exact()),
            grade_task(task, "cot", "treatment", graders.regex(r"(?s)^.*So the answer is (.*?)\.?\s*$")),
        ])
        row = stats.paired(scored, method = "t")[0]
        assert.eq((row.n, round(n * row.control_mean), round(n * row.treatment_mean), row.treatment_unextracted), (n, direct, cot, no_phrase), task)
        assert.eq((round(row.se, 5), round(row.low, 4), round(row.high, 4)), (se, low, high), task)
        assert.near(row.estimate, (cot - direct) / n, message = task)
        assert.near(stats.paired(scored, method = "mcnemar")[0].p / p, 1, 5e-4, task)
