"""The held-out method with all of its gates, on a small model that loads a plugin's skill by a tool call.

The server needs smollm2-tools.jinja as its chat template.
"""

load("@evalsh//holdout_study_v1.star", "run_holdout_study")

SUITE = "../cases/holdout-tools/evals-holdout"
PLUGIN = "../cases/holdout-tools/plugin"
MODEL = "llamacpp/SmolLM2-1.7B-Instruct-Q4_K_M"

plan(
    "holdout-tools",
    question = "Does a plugin with one skill improve the messages that a small model writes for an app?",
    inputs = [SUITE, PLUGIN, "smollm2-tools.jinja"],
    store = "../data/holdout-tools",
    budget_usd = 1,
)

run_holdout_study(
    SUITE,
    PLUGIN,
    subject = model(MODEL, temperature = 0.8, max_tokens = 96),
    judge = model(MODEL, temperature = 0, max_tokens = 128),
    vote_count = 1,  # at temperature 0, further votes would be identical
    reviews = observed("reviews", "../data/holdout-tools/reviews"),
)

publish("about", " ".join([
    "One 1.7B model answers and judges. Another model wrote the two cases, their criteria and the plugin,",
    "so the cases are held out only in that no answer to them was seen before they were frozen.",
]))
