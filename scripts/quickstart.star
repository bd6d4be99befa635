"""Does asking a model to think step by step help it with word problems?"""

plan(
    "quickstart",
    question = "Does asking a model to think step by step help it with word problems?",
    inputs = ["../cases/sums.jsonl"],
    store = "../data/quickstart",
    budget_usd = 1,
)

# The treatment differs from the control in two respects: it asks for steps, and it allows other text.
# It differs from "unrestricted" only in asking for steps.
runs = run_arms(
    read("../cases/sums.jsonl"),
    arms = {
        "control": "{question}\nReply with only the number.",
        "treatment": "{question}\nThink step by step, and end with the number.",
        "unrestricted": "{question}\nEnd with the number.",
    },
    models = [model(param("model", "llamacpp/SmolLM2-1.7B-Instruct-Q4_K_M"), temperature = 0, max_tokens = 256)],
)
scored = grade(runs, graders.number())
publish("effect", stats.paired(scored, by = ["model"]))
publish("effect of asking for steps alone", stats.paired(scored, by = ["model"], control = "unrestricted", treatment = "treatment"))
