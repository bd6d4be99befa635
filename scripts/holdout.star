"""Does a short guideline improve a small model's answers to five design requests?

The guideline stands in for a plugin: the arm "with" has it as its system prompt. The rules for
eligibility, the intervals, the blind review, the audit and the verdict are those of holdout_v2.

Run the plan, give each packet in blind-review/packets and REVIEWER-PROMPT.md to a fresh reviewer, save
the replies as ../data/holdout/reviews/CASE.jsonl, and run it again. Likewise once a person has graded
the audit sheet.
"""

load("@evalsh//holdout_v2.star", "holdout_v2")

SUITE = "../cases/holdout"
GUIDE = "../cases/holdout-guide.md"
SUBJECT = "llamacpp/SmolLM2-360M-Instruct-Q8_0"
JUDGE = "llamacpp/SmolLM2-1.7B-Instruct-Q4_K_M"

plan(
    "holdout",
    inputs = [SUITE, GUIDE],
    store = "../data/holdout",
    question = "Does a short design guideline improve a small model's answers to five design requests?",
    budget_usd = 1,
)

# Declared before any call, so that every receipt says whether the reviews were in.
reviews = observed("reviews", "../data/holdout/reviews")

cases = read_suite(SUITE)

# No seed, so that the three runs of a case differ.
runs = run_arms(
    cases,
    arms = {"with": arm("{prompt}", system = read_text(GUIDE).strip()), "without": "{prompt}"},
    models = [model(SUBJECT, temperature = 0.8, max_tokens = 80)],
    repeats = 3,
)

# The judge has room to finish: a vote that is cut off is lost.
judge = model(JUDGE, temperature = 0.8, max_tokens = 128)
graded = grade(runs, graders.suite(cases, judge = judge, votes = 3))

holdout_v2(graded, forbid = ["cases/holdout"], reviews = reviews, redact = ["Plain Screens"])

publish("about", " ".join([
    "A 360M model answers and a 1.7B model judges. The cases, their criteria and the guideline were all written by a third model,",
    "so the cases are held out only in that no answer was seen before they were frozen.",
    "The blind reviews are model-labelled. Only the audit is for a person to grade.",
]))
