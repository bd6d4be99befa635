# Compares Claude Code's recorded verdicts with those of graders.suite on the same suites and traces.
root = shared + "/real/claude-code"

def list_verdicts(records):
    return {
        (j.item, j.arm, j.repeat, j.criterion): (j.kind, j.weight, j.scored, None if j.kind in ("llm", "baseline") else j.passed)
        for j in criteria(records)
    }

def test_suite_graders_match_recorded_verdicts():
    for suite, results, count in [("evals", "main", 40), ("evals-edge", "edge", 85)]:
        recorded = load_traces(root + "/results/" + results)
        cases = read_suite(root + "/tiny/" + suite, skip_broken = True)
        got = list_verdicts(grade(recorded, graders.suite(cases)))
        assert.eq(len(got), count)
        assert.eq(sorted(got), sorted(list_verdicts(recorded)))
        for key, expected in list_verdicts(recorded).items():
            assert.eq(got[key], expected, str(key))

def test_read_suite_names_invalid_cases():
    assert.fails(lambda: read_suite(root + "/tiny/evals-edge"), "(?s)4 cases.*bad-grader-key.*colour.*bad-key.*colour.*bad-weight.*no-graders")
