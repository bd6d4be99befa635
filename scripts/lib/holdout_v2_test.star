load("holdout_v2.star", "format_verdict")
load("suite_check_v1.star", "find_suite_problems")

ABOVE, ACROSS, BELOW = {"low": 0.1, "high": 0.4}, {"low": 0, "high": 0.2}, {"low": -0.18, "high": -0.04}

def test_the_verdict_line_states_its_rule_and_each_disagreement():
    for automated, blind, pattern in [
        ([ABOVE, ABOVE], None, "Pending"),
        ([ABOVE, ABOVE], [ABOVE, ABOVE], "Improvement detected: [^;]*above 0 under both[^;]*"),
        ([ABOVE, ACROSS], [ABOVE, ABOVE], "Improvement detected: .*; but the calibrated automated interval includes 0."),
        ([ACROSS, ACROSS], [BELOW, ACROSS], "No clear difference detected: .*; but the blind-review interval is below 0."),
        ([BELOW, BELOW], [ACROSS, BELOW], "Worse: .*; but the blind-review interval includes 0."),
        ([ACROSS, ACROSS], [ABOVE, ACROSS], "Inconclusive .*only one.*; but the calibrated blind-review interval includes 0."),
    ]:
        line = format_verdict(automated, blind)
        assert(re.fullmatch(pattern, line), line)

def find_problems(prompt = "Design a form.", criteria = "PASS if it is short. FAIL if it is long.", last_grader = {}):
    specs = [{"name": str(index), "type": "llm", "criteria": "PASS if so. FAIL if not."} for index in range(3)]
    specs.append({"name": "last", "type": "llm", "criteria": criteria} | last_grader)
    case = struct(id = "a", prompt = prompt, append_system_prompt = None, graders = specs)
    return find_suite_problems([case], {"rules.md": "Put each label above its own field, and\nkeep it visible."}, ["form-kit"])

def test_the_suite_check_accepts_a_valid_case():
    assert.eq(find_problems(), [])
    assert.eq(find_problems(prompt = "A skillet shop. Put each label above its own field."), [])

def test_the_suite_check_reports_each_violation():
    for arguments, expected in [
        ({"last_grader": {"arm": "with-only"}}, "got 3 scored criteria"),
        ({"last_grader": {"type": "tool_used", "tool": "Skill"}}, "got 3 scored criteria"),
        ({"criteria": "PASS if it does not fail."}, "states no FAIL condition"),
        ({"criteria": "FAIL if long."}, "states no PASS condition"),
        ({"prompt": "Use your Skills."}, 'the hint "skill"'),
        ({"prompt": "As Form Kit would."}, 'the hint "form-kit"'),
        ({"prompt": "LABEL above its own field and keep it"}, "with the plugin's rules.md"),
        ({"criteria": "PASS: put each label above its own field and so on. FAIL otherwise."}, "with the plugin's rules.md"),
    ]:
        problems = find_problems(**arguments)
        assert.eq(len(problems), 1, expected)
        assert.contains(problems[0], expected)
