"""Does asking a model to handle edge cases make more of its Python functions pass their tests?"""

plan(
    "code-study",
    question = "Does asking a model to handle edge cases make more of its Python functions pass their tests?",
    inputs = ["../cases/functions.jsonl"],
    store = "../data/code-study",
    budget_usd = 1,
)

PROMPT = "Write the Python function {signature}. {task} Reply with only the code."

runs = run_arms(
    read("../cases/functions.jsonl"),
    arms = {"control": PROMPT, "treatment": PROMPT + " Handle edge cases."},
    models = [model(param("model", "llamacpp/SmolLM2-360M-Instruct-Q8_0"), temperature = 0.7, max_tokens = 120, stop = ["\n```\n"])],
    repeats = 3,
)
scored = grade(runs, graders.run_python("{output_code}\n{test}"))
publish("effect", stats.paired(scored))
publish("pass at k", stats.pass_at_k(scored, k = [1, 3], by = ["arm"]))
