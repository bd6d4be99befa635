"""Tests whether the plugin in plugin/ improves answers to the held-out cases in evals-holdout/.

    evalsh freeze plan.star model=VENDOR/NAME judge=VENDOR/NAME reviewer=VENDOR/NAME
    evalsh run plan.star
    evalsh audit data/holdout/*/results/audit/audit-sheet.csv   # then run the plan again
    evalsh verify plan.star

Without reviewer, the plan waits for replies to its packets in reviews/.
"""

load("@evalsh//holdout_study_v1.star", "run_holdout_study")

suite_directory = param("suite", "evals-holdout", path = True)
plugin_directory = param("plugin", "plugin", path = True)
if glob(plugin_directory + "/**/plan.star"):
    fail("plugin: got a directory that contains this study, whose results would change its hash; move the study out of it")

plan(
    "holdout",
    question = param("question", "Does the plugin improve answers to requests that it was not developed against?"),
    inputs = [suite_directory, plugin_directory],
    budget_usd = param("budget_usd", 9.0),
)

model_name = param("model", "") or fail("model: got none, expected model=VENDOR/NAME")
reviewer_name = param("reviewer", "")

run_holdout_study(
    suite_directory,
    plugin_directory,
    subject = model(model_name),
    judge = model(param("judge", model_name)),
    agent = param("agent", ""),  # claude-code runs that program, and needs --allow-exec
    commit = param("commit", ""),  # rejects new calls if the repository differs from this commit
    reviewer = model(reviewer_name, max_tokens = 16000) if reviewer_name else None,
    reviews = observed("reviews", "reviews"),
    redact = param("redact", []),  # more names to hide from the reviewer and the auditor
)
