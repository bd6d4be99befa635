# Run by tools_test.go, which defines MODEL and VENDOR. The model follows the script in its system prompt.

def add(a, b = 10):
    return a + b

def create_order(order_id, state):
    if order_id in state["orders"]:
        fail("duplicate order", order_id)
    state["orders"][order_id] = "open"
    return {"count": len(state["orders"])}

ADD = define_tool(add, "Adds.", parameters = {"a": "integer", "b": "integer"})
CREATE = define_tool(create_order, "Creates an order.", parameters = {"order_id": "string"})

def call(name, **arguments):
    return [name, json.encode(arguments)]

def run_script(script, case = {}, prompt = "Go.", batch = False, **options):
    cases = table([dict(case, id = "x", script = json.encode(script))])
    return run_arms(cases, {"a": arm(prompt, system = "{script}", **options)}, [MODEL], batch = batch)

def list_roles(record):
    return [m["role"] for m in record.transcript if m["role"] != "reasoning"]

def test_parallel_calls_are_one_record():
    for batch in [False, True] if VENDOR != "gemini" else [False]:
        script = [[call("add", a = 1, b = 2), call("add", a = 5.0)], [call("add", a = -1, b = 1)], "got $results %s" % batch]
        runs = run_script(script, tools = [ADD], batch = batch)
        assert.eq(list_roles(runs[0]), ["system", "user"] + ["tool_call"] * 2 + ["tool_result"] * 2 + ["tool_call", "tool_result", "assistant"])
        assert.eq(tool_calls(runs)["result"], ["3", "15", "0"])
        assert.eq((runs[0].output, runs[0].status, runs[0].steps), ("got 0 %s" % batch, "valid", 3))
        assert.eq((runs[0].input_tokens, runs[0].output_tokens), (60, 15))

def test_bad_calls_go_back_to_the_model():
    calls = [call("sub"), call("add"), call("add", a = "1", b = 1.5, c = 1), ["add", '{"a": 99999999999999999999}']]
    runs = run_script([calls, "done"], tools = [ADD])
    assert.eq(tool_calls(runs)["is_error"], [True] * 4)
    assert.eq(tool_calls(runs)["result"], [
        'unknown tool "sub"; the tools are add',
        'invalid arguments: "a" is missing',
        'invalid arguments: "a" does not satisfy {"type":"integer"}; "b" does not satisfy {"type":"integer"}; "c" is not a parameter',
        'invalid arguments: "a": the integer does not fit in 64 bits',
    ])
    if VENDOR != "anthropic":
        runs = run_script([[["add", '{"a": ']], "done"], tools = [ADD])
        assert.eq((tool_calls(runs)["is_error"], runs[0].output), ([True], "done"))

def test_max_steps_is_a_valid_record():
    record = run_script([[call("add", a = 1)]], tools = [ADD], max_steps = 3)[0]
    assert.eq((record.status, record.stop_reason, record.steps, record.output), ("valid", "max_steps", 3, None))

def test_failed_call_is_invalid():
    run_script(["ok"], tools = [ADD])
    record = run_script([[call("add", a = 1)], "$error"], tools = [ADD])[0]
    assert.eq((record.status, list_roles(record)[-1]), ("invalid", "tool_result"))

def test_results_share_the_limit():
    repeat = define_tool(lambda n: "é" * n, "Repeats.", {"n": "integer"}, name = "repeat")
    runs = run_script([[call("repeat", n = n) for n in [10000, 5, 400]], "done"], tools = [repeat], max_result_bytes = 1000)
    results = tool_calls(runs)["result"]
    assert.eq(results[1], "ééééé")
    assert.eq([r.endswith("max_result_bytes]") for r in results], [True, False, True])
    assert.true(990 <= len("".join(results)) and len("".join(results)) <= 1000)

def test_each_record_has_its_own_state():
    def build_case(id, existing, created):
        script = json.encode([[call("create_order", order_id = o) for o in created], "$results"])
        return {"id": id, "script": script, "database": {"orders": {existing: "old"}}, "expected": {"orders": {existing: "old", "N" + id: "open"}}}

    cases = table([build_case("1", "A", ["N1"]), build_case("2", "B", ["N2", "B"]), build_case("3", "C", ["N3", "A"])])
    runs = run_arms(cases, {"a": arm("Go.", system = "{script}", tools = [CREATE], state = "database")}, [MODEL], repeats = 2)
    assert.eq(runs[0].state, {"orders": {"A": "old", "N1": "open"}})
    assert.eq([(c.result, c.is_error) for c in tool_calls(runs) if c.item == "2"][:2], [('{"count": 2}', False), ("duplicate order B", True)])
    assert.eq(grade(runs, lambda r: r.state == r.expected)["score"], [1, 1, 1, 1, 0, 0])
    assert.eq(runs[0].database, {"orders": {"A": "old"}})

def test_function_runs_once_per_call():
    arguments = []
    log = define_tool(lambda n: arguments.append(n), "Logs.", {"n": "integer"}, name = "log")
    for _ in range(2):
        runs = run_script([[call("log", n = 1)], [call("log", n = 2)], "$results"], tools = [log])
        assert.eq((runs[0].output, len(runs[0].transcript) > 0), ("null", True))
    assert.eq(arguments, [1, 2, 1, 2])

def test_other_errors_stop_the_plan():
    for function, message in [(lambda: 1 // 0, "division by zero"), (lambda: add, "result: got function"), (lambda: table([{"a": 1}]).write("a.csv"), "cannot write files or call models")]:
        broken = define_tool(function, "Fails.", name = "broken")
        assert.fails(lambda: run_script([[call("broken")], "done"], tools = [broken]), "tool broken, for item .x.*" + message)

def test_calls_are_the_answer():
    weather = define_tool(None, "Gets the weather.", {"city": "string", "days": {"type": "integer", "default": 1}}, name = "weather")
    target = [{"name": "weather", "arguments": {"city": "Oslo"}}, {"name": "weather", "arguments": {"city": "Rome", "days": 2}}]
    runs = run_script([[call("weather", days = 2, city = "Rome"), call("weather", city = "Oslo")]], {"target": target}, tools = [weather])
    assert.eq((runs[0].status, runs[0].stop_reason, runs[0].steps), ("valid", "tool_calls", 1))
    assert.eq(grade(runs, graders.match_tool_calls())["score"], [1])
    assert.eq(grade(runs, graders.match_tool_calls(ordered = True))["score"], [0])

def test_simulated_user():
    def converse(replies, prompt, max_turns = 10):
        user = simulate_user(MODEL, "{replies}", max_turns = max_turns)
        return run_script(["A1", [call("add", a = 1)], "A2"], {"replies": json.encode(replies)}, prompt, tools = [ADD], user = user)

    runs = converse(["U0", "U1", "Bye ###STOP###"], None)
    texts = [m["content"] for m in runs[0].transcript if m["role"] in ["user", "assistant"]]
    assert.eq(texts, ["U0", "A1", "U1", "A2", "Bye ###STOP###"])
    assert.eq((runs[0].prompt, runs[0].output, runs[0].input_tokens, runs[0].user_input_tokens), ("U0", "A2", 60, 60))
    assert.eq([(r.role, r.output_tokens) for r in spend(runs)], [("arm", 15), ("user", 15)])

    record = converse(["More."], "Go.", max_turns = 2)[0]
    assert.eq((record.status, record.stop_reason, record.steps), ("valid", "max_turns", 4))
    for prompt in ["Go.", None]:
        record = converse([""], prompt)[0]
        assert.eq((record.status, record.reason), ("invalid", "the simulated user: empty output"))

def test_messages_open_the_conversation():
    history = [
        {"role": "user", "content": "Add."},
        {"role": "assistant", "tool_calls": [{"id": "c1", "function": {"name": "add", "arguments": '{"a": 1}'}}]},
        {"role": "tool", "tool_call_id": "c1", "content": "11"},
    ]
    if VENDOR in ["chat", "responses"]:
        runs = run_script(["", "$results"], {"history": history, "target": []}, None, messages = "history", tools = [ADD])
        assert.eq((runs[0].prompt, runs[0].output, runs[0].opening_length), ("Add.", "11", 4))
        assert.eq(grade(runs, graders.match_tool_calls())["score"], [1])
    history = [{"role": "user", "content": "Hi {x}"}, {"role": "assistant", "content": "Hello"}]
    record = run_script(["", "second"], {"history": json.encode(history)}, messages = "history")[0]
    assert.eq([m["content"] for m in record.transcript[1:]], ["Hi {x}", "Hello", "Go.", "second"])
    for value, message in [(history, "in the last message"), ("text", "list of messages"), ([{"role": "user", "content": [{"type": "image_url"}]}], "image_url")]:
        assert.fails(lambda: run_script([""], {"history": value}, None, messages = "history"), message)

def test_turns_with_tools():
    record = run_script([[call("add", a = 1)], "$results", "end"], prompt = None, turns = ["One.", "After {previous}."], tools = [ADD])[0]
    assert.eq([m["content"] for m in record.transcript if m["role"] == "user"], ["One.", "After 11."])

def test_description_is_the_only_difference():
    long = define_tool(add, "Adds. Use it for sums.", parameters = {"a": "integer", "b": "integer"})
    arms = {name: arm("Go.", system = "{script}", tools = [tool]) for name, tool in [("short", ADD), ("long", long)]}
    assert.eq(run_arms(table([{"script": '["ok"]'}]), arms, [MODEL])["output"], ["ok", "ok"])

def test_invalid_definitions():
    for function, message in [
        (lambda: define_tool(add, "", {"a": "int"}), 'no JSON type "int"'),
        (lambda: define_tool(add, "", {"a": {"type": "array", "items": {"type": "str"}}}), 'no JSON type "str"'),
        (lambda: define_tool(add, "", {"b": "integer"}), 'no type for "a"'),
        (lambda: define_tool(add, "", {"a": "integer", "c": "string"}), 'got "c"'),
        (lambda: define_tool(None, ""), "name: got None"),
        (lambda: define_tool(None, "", name = "a b"), "tool name"),
        (lambda: arm("x", tools = [CREATE]), "takes state"),
        (lambda: arm("x", tools = [ADD], max_steps = 0), "max_steps: got 0"),
        (lambda: arm(tools = [ADD]), "expected exactly one"),
        (lambda: run_script([""], tools = [ADD, ADD]), "two tools named"),
        (lambda: run_script([""], state = "missing"), "state: the cases have"),
    ]:
        assert.fails(function, message)

def test_final_tool_ends_the_conversation():
    submit = define_tool(add, "Submits.", {"a": "integer"}, name = "submit", final = True)
    runs = run_script([[call("submit")], [call("submit", a = 1)], "unreached"], tools = [submit])
    assert.eq((tool_calls(runs)["is_error"], runs[0].status, runs[0].stop_reason), ([True, False], "valid", "tool_calls"))

def test_state_round_trips_through_a_file():
    runs = run_script([[call("create_order", order_id = "N")], "ok"], {"database": {"orders": {"A": 1}}}, tools = [CREATE], state = "database")
    runs.write("runs.parquet")
    assert.eq(read("runs.parquet")[0].state, {"orders": {"A": 1, "N": "open"}})
