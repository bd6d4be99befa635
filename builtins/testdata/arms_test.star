# Expected values are computed from the input rows of each test, without evalsh.

def _make_records(columns, rows):
    return table([dict(zip(columns, row)) for row in rows])

def test_account_counts_sum_to_attempted():
    records = _make_records(["arm", "status", "reason", "stop_reason", "cost_usd"], [
        ["a", "valid", None, "length", 0.5],
        ["a", "invalid", "empty output", None, 0.25],
        ["a", "invalid", "empty output", None, None],
        ["a", "ungraded", "no verdict", None, 0.25],
        ["b", "excluded", "read the key", None, None],
    ])
    a, b = account(records).rows()
    assert.eq(a, {"arm": "a", "attempted": 4, "valid": 1, "invalid": 2, "ungraded": 1, "excluded": 0, "coverage": 0.25, "cut_off": 1, "cost_usd": 1.0, "main_reason": "empty output"})
    assert.eq([b["excluded"], b["cost_usd"]], [1, None])
    assert.eq(account(records, by = [])["attempted"], [5])

def test_account_accepts_table_without_status():
    assert.eq(account(_make_records(["score"], [[1], [0], [None]]))["invalid"], [1])
    assert.eq(account(_make_records(["output", "error"], [["x", None], [" ", None], ["x", "timeout"]]))["invalid"], [2])
    assert.fails(lambda: account(_make_records(["status"], [["ok"]])), "got status")

def test_spend_separates_grading_from_generation():
    split = spend(_make_records(["model", "role", "cost_usd", "judge_model", "judge_cost_usd"], [
        ["m", "arm", 1.0, "j", 7.0],
        ["m", "arm", 1.0, None, None],
        ["m", "arm", None, None, None],
        ["m", "probe", 1.0, None, None],
    ]))
    assert.eq([[r.role, r.judge, r.records, r.cost_usd, r.unpriced] for r in split], [
        ["arm", None, 3, 2.0, 1],
        ["judge", "j", 1, 7.0, 0],
        ["probe", None, 1, 1.0, 0],
    ])
    assert.eq([split[0].grading_share, split[0].judged_record_usd, split[0].deterministic_record_usd, split[0].judged_cost_ratio], [0.7, 8.0, 1.0, 8.0])

def test_spend_does_not_treat_unknown_cost_as_zero():
    assert.eq(spend(_make_records(["arm"], [["a"]]))["cost_usd"], [None])

def test_parity_lists_only_differing_conditions():
    records = _make_records(["model", "status", "effective_settings", "settings_note", "model_version", "reasoning_tokens"], [
        ["m", "valid", {"temperature": 0.0, "max_tokens": 9}, None, "m-1", 0],
        ["m", "valid", {"temperature": 0.0, "max_tokens": 9}, None, "m-2", 0],
        ["m", "invalid", None, None, None, None],
        ["n", "valid", {"max_tokens": 9}, "temperature rejected: no", "n-1", None],
    ])
    assert.eq([[r.model, r.condition, r.value, r.records] for r in parity(records)], [
        ["m", "temperature", "0", 2],
        ["n", "temperature", "the model's default", 1],
        ["n", "settings_note", "temperature rejected: no", 1],
        ["m", "model_version", "m-1", 1],
        ["m", "model_version", "m-2", 1],
        ["m", "reasoning_tokens", "none", 2],
        ["n", "reasoning_tokens", "not reported", 1],
    ])
    assert.eq(len(parity(records.head(1))), 0)

def test_model_and_arm_reject_invalid_arguments():
    assert.fails(lambda: model("haiku"), "VENDOR/NAME")
    assert.fails(lambda: model("openai/x", temperature = 9), "expected 0 to 2")
    assert.fails(lambda: model("openai/x", price = {"input": 1}), "input and output")
    assert.fails(lambda: model("openai/x", price = {"input": 1, "output": -1}), "0 or more")
    assert.fails(lambda: model("openai/x", price = {"input": 1, "output": 1, "cached": 1}), "input and output")
    assert.fails(lambda: arm(system = "S"), "exactly one")
    assert.fails(lambda: arm(turns = ["a", {"role": "assistant", "content": "b"}]), "in the last turn, expected")
    assert.fails(lambda: agents.command([]), "no program")
    assert.fails(lambda: agents.command(["x"], timeout = 0), "seconds")
