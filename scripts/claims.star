"""Tests advice about prompting: each claim on each model, under one frozen rule."""

load("@evalsh//claims_v2.star", "run_claims_study")
load("@evalsh//status_v2.star", "parse_thresholds")

claims_directory = param("claims", "../cases/claims", path = True)

plan(
    "claims",
    question = "Which common advice about prompting holds, and on which model?",
    inputs = [claims_directory],
    store = "../data/claims",
    budget_usd = 25,
)

run_claims_study(
    claims_directory,
    param("models", ["llamacpp/SmolLM2-360M-Instruct-Q8_0", "llamacpp/SmolLM2-1.7B-Instruct-Q4_K_M"]),
    judge_name = param("judge", ""),
    judge_max_tokens = 128,
    lead = param("lead", "C01-think-step-by-step"),
    thresholds = parse_thresholds(param("thresholds", [])),
    screen_exempt = param("screen_exempt", []),
    prior = observed("prior", ""),
)
