"""Tests each claim in claims/ on each model, under one frozen rule.

    evalsh run plan.star models=VENDOR/NAME,VENDOR/NAME      # a pilot
    evalsh freeze plan.star models=VENDOR/NAME,VENDOR/NAME
    evalsh run plan.star
    evalsh verify plan.star
"""

load("@evalsh//claims_v2.star", "run_claims_study")
load("@evalsh//status_v2.star", "parse_thresholds")

claims_directory = param("claims", "claims", path = True)

plan(
    "claims",
    question = param("question", "Which advice about prompting holds, and on which model?"),
    inputs = [claims_directory],
    budget_usd = param("budget_usd", 25.0),
)

run_claims_study(
    claims_directory,
    param("models", []),
    judge_name = param("judge", ""),  # grades rubrics; the default is the last model
    lead = param("lead", ""),  # the claim that you state to be Stable on every model
    thresholds = parse_thresholds(param("thresholds", [])),  # such as 0..1:0.1,1..5:0.5
    screen_exempt = param("screen_exempt", []),  # models to use even if they fail the screen
    prior = observed("prior", ""),  # cells.parquet of an earlier run
)
