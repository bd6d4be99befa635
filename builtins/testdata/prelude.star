# Globals that the examples in the builtins' help can use without defining them.
cases = table([
    {"id": "a", "question": "What is 2 + 3?", "target": "5"},
    {"id": "b", "question": "What is 4 + 4?", "target": "8"},
    {"id": "c", "question": "What is 7 + 6?", "target": "13"},
    {"id": "d", "question": "What is 9 + 8?", "target": "17"},
])

_answers = {"control": ["5", "9", "13", "16"], "treatment": ["It is 5.", "It is 8.", "It is 13.", "It is 18."]}

runs = table([
    {"item": case["id"], "arm": arm, "model": "openai/small", "repeat": 0, "status": "valid", "prompt": case["question"], "output": answers[i], "target": case["target"]}
    for arm, answers in _answers.items()
    for i, case in enumerate(cases.rows())
])

scored = runs.derive(score = [1.0, 0.0, 1.0, 0.0, 1.0, 1.0, 1.0, 0.0])
