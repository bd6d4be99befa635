claim: Three examples make a model follow a format that an instruction alone does not.
tasks: tasks/dates.jsonl
control: "Rewrite the date as YYYY-MM-DD. Reply with only the date.\n{date} ->"
treatment: "Rewrite the date as YYYY-MM-DD. Reply with only the date.\n7 May 2011 -> 2011-05-07\nJanuary 28, 1952 -> 1952-01-28\nthe third of November 1999 -> 1999-11-03\n{date} ->"
grader: exact
scale: [0, 1]
passCriterion: 0.2
instrument: pair
max_tokens: 40
