claim: Asking a model to think step by step makes its arithmetic more accurate.
tasks: tasks/word-problems.jsonl
control: "{question}\nBe brief, and end with the number."
treatment: "{question}\nThink step by step. Be brief, and end with the number."
grader: number
scale: [0, 1]
passCriterion: 0.3
instrument: pair
max_tokens: 400
