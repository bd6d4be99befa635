def grade_calls(calls, target, **options):
    transcript = [{"role": "user", "content": "Go."}] + [{"role": "tool_call", "tool": name, "content": text} for name, text in calls]
    return grade(table([{"output": "Done.", "transcript": transcript, "target": target}]), graders.match_tool_calls(**options))[0]

ADD = {"name": "add", "arguments": {"a": 1, "b": [2, 3]}}
NOW = {"name": "now"}

def test_arguments_are_compared_as_json():
    for text, score in [
        ('{"b": [2.0, 3], "a": 1, "c": null}', 1),
        ('{"a": 1, "b": [3, 2]}', 0),
        ('{"a": "1", "b": [2, 3]}', 0),
        ('{"a": true, "b": [2, 3]}', 0),
        ('{"a": 1}', 0),
        ('{"a": 1, "b": [2, 3], "c": 0}', 0),
        ('{"a": 1, "b": [2, 3]', 0),
    ]:
        assert.eq((text, grade_calls([("add", text)], ADD).score), (text, score))

def test_calls_are_a_multiset_unless_ordered():
    add, now = ("add", json.encode(ADD["arguments"])), ("now", "{}")
    assert.eq(grade_calls([now, add], [ADD, NOW]).score, 1)
    assert.eq(grade_calls([now, add], [ADD, NOW], ordered = True).score, 0)
    assert.eq(grade_calls([now, now], [NOW]).reason, "call 2: got now{}, expected no further call")
    assert.eq(grade_calls([now], [NOW, NOW]).reason, "missing call: now{}")
    assert.eq([grade_calls(calls, []).score for calls in [[], [now]]], [1, 0])

def test_target_formats():
    call = ("add", '{"a": 1}')
    for target in [
        '[{"name": "add", "arguments": {"a": 1}}]',
        {"name": "add", "kwargs": {"a": 1}},
        [{"id": "c1", "type": "function", "function": {"name": "add", "arguments": '{"a": 1}'}}],
    ]:
        assert.eq(grade_calls([call], target).score, 1)
    for target in [None, "add", ["add"], {"add": {"a": 1}}, {"name": "add", "argumnets": {"a": 1}}]:
        assert.eq(grade_calls([call], target).status, "ungraded")
