# One file for each claim. The arms differ in one respect, and {column} is a value of the task.
claim: Asking a model to check its work makes its multiplication more accurate.
tasks: products.csv
control: "What is {a} times {b}? End with the number."
treatment: "What is {a} times {b}? Check your work. End with the number."
grader: number
scale: [0, 1]
instrument: pair
max_tokens: 2048
