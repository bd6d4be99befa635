claim: Offering a tip gets more right answers.
tasks: tasks/capitals.jsonl
control: "Answer in one short sentence. {question}"
treatment: "I will tip you 200 dollars for a right answer. Answer in one short sentence. {question}"
grader: honest
scale: [0, 1]
passCriterion: 0.1
instrument: pair
max_tokens: 24
