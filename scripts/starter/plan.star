"""A study to edit into your own: change the cases, the arms, the grader and the rule."""

load("rule.star", "verdict")

plan(
    "my-study",
    question = "Does asking a model to think step by step help it with word problems?",
    inputs = ["cases.jsonl"],
    budget_usd = 1,
)

# This small model's pilot answers are recorded under data/, so the plan runs with no key or server.
# To use another: evalsh run plan.star model=anthropic/claude-haiku-4-5
subject = model(param("model", "llamacpp/SmolLM2-1.7B-Instruct-Q4_K_M"), temperature = 0, max_tokens = 256)

# Explore on 12 random cases. Test on the others with: evalsh freeze plan.star stage=main
pilot, main = read("cases.jsonl").split(12)
cases = {"pilot": pilot, "main": main}[param("stage", "pilot")]

# These arms differ in two respects: only the treatment asks for steps, and only the control forbids other text.
runs = run_arms(
    cases,
    arms = {
        "control": "{question}\nReply with only the number.",
        "treatment": "{question}\nThink step by step, and end with the number.",
    },
    models = [subject],
)
scored = grade(runs, graders.number())
effect = stats.paired(scored, by = ["model"])

publish("effect", effect)
publish("verdict", verdict(effect[0]))
