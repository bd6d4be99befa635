claim: Splitting a task into two chained prompts beats asking for it in one.
tasks: tasks/notes-with-numbers.jsonl
control: "{note}\n{question} Reply with only the number."
treatment:
  - "{note}\nIn one short sentence, repeat only the facts needed for this question: {question}"
  - "{previous}\n{question} Reply with only the number."
grader: number
scale: [0, 1]
passCriterion: 0.1
instrument: pair
max_tokens: 60
