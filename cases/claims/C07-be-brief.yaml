claim: Asking a model to be brief shortens its answers.
tasks: tasks/open-questions.jsonl
control: "Define it. {question}"
treatment: "Define it. Be brief. {question}"
grader: words
scale: unbounded
better: lower
passCriterion: 10
instrument: pair
max_tokens: 120
