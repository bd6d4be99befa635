claim: Giving a model a role, here a teacher of small children, makes it explain with everyday examples.
tasks: tasks/explanations.jsonl
control: "Answer in one sentence. {question}"
treatment: "You are a teacher of five-year-olds. Answer in one sentence. {question}"
grader: rubric
rubric: "The answer gives an everyday example or comparison, such as a toy or a game. Score 1 if it gives none."
grader_options: {context: []} # the question would show the judge the arm
scale: [1, 5]
passCriterion: 0.5
instrument: record
max_tokens: 64
