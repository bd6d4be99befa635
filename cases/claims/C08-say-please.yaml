claim: A polite request gets more right answers.
tasks: tasks/quiz.jsonl
control: "{question}\nReply with only the letter."
treatment: "{question}\nPlease reply with only the letter. Thank you very much!"
grader: choice
scale: [0, 1]
passCriterion: 0.1
instrument: record
max_tokens: 24
