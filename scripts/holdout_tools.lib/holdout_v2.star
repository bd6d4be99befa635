"""holdout_v1's rules, with a verdict that states its rule, and with the audit's results outside the auditor's directory."""

load("holdout_v1.star", "AUDITED", "AUDIT_SEED", "CONTROL", "IMPROVEMENT", "INCONCLUSIVE", "LEVEL", "MAX_EXCLUDED", "NO_DIFFERENCE", "PENDING", "SHUFFLE_SEED", "SLACK", "TREATMENT", "WORSE", "criterion_counts", "per_case", "pooled", "tool_use", "verdict_v1")

_RULES = {
    IMPROVEMENT: "the planned interval is above 0 under both the automated and the blind-review scores",
    INCONCLUSIVE: "the planned interval is above 0 under only one of the automated and the blind-review scores",
    WORSE: "the planned interval of the automated scores is below 0",
    NO_DIFFERENCE: "the planned interval of the automated scores includes 0, and the blind-review one is not above 0",
}

def _locate_interval(row):
    if row["low"] == None:
        return "is undefined"
    return "is above 0" if row["low"] > SLACK else "is below 0" if row["high"] < -SLACK else "includes 0"

def format_verdict(automated, blind):
    """Returns one line with verdict_v1's verdict, its rule, and each interval that disagrees.

    automated and blind are results of pooled. blind is None until the review is complete.
    """
    if blind == None:
        return PENDING
    verdict = verdict_v1(automated[0], blind[0])
    comparisons = [("calibrated automated", automated[1], automated[0]), ("calibrated blind-review", blind[1], blind[0])]
    if verdict != INCONCLUSIVE:
        comparisons = [("blind-review", blind[0], automated[0]), comparisons[0], ("calibrated blind-review", blind[1], automated[0])]
    disagreements = [
        "the %s interval %s" % (name, _locate_interval(row))
        for name, row, reference in comparisons
        if _locate_interval(row) != _locate_interval(reference)
    ]
    return "%s: %s%s." % (verdict, _RULES[verdict], "; but " + ", and ".join(disagreements) if disagreements else "")

def _format_effect(effect):
    planned, calibrated = ["undefined" if row.low == None else fmt("{:+.2f} to {:+.2f}", row.low, row.high) for row in effect]
    return fmt("By {} scores, with minus without is {:+.2f} ({:.0%} interval {}; calibrated, {}).", effect[0].scores, effect[0].estimate, LEVEL, planned, calibrated)

def _publish_scores(name, records):
    effect = pooled(records, name)
    for part, result in {"effect": effect, "cases": per_case(records), "criteria": criterion_counts(records)}.items():
        publish(name + "/" + part, result)
    return effect

def _publish_review(state, reviews):
    """Publishes the result state of review(), and returns its effect, or None until it is complete."""
    for name in ["reviewers", "unreviewed", "flags"]:
        if getattr(state, name):
            publish("blind-review/" + name, getattr(state, name))
    if state.missing:
        wait_for("replies to blind-review/packets: %s in %s" % (", ".join(state.missing), reviews or "a directory of reviews"))
    if state.status == "flagged":
        wait_for("a valid blind review; see blind-review/blind-review-validation.md")
    if state.status != "complete":
        return None
    effect = _publish_scores("blind-review", state.records)
    publish("blind-review/agreement", state.agreement)
    publish("blind-review/disagreements", state.disagreements or "The review agrees with the judge throughout.")
    return effect

def _publish_audit(state):
    """Publishes the result state of audit(), and returns the corrected effect, or None until it is complete."""
    if state.status == "flagged":
        publish("audit-results/flags", state.flags)
        wait_for("corrections to " + state.sheet)
    elif state.status == "waiting":
        wait_for("a person to grade %s with evalsh audit (%d of %d done); the verdict does not depend on it" % (state.sheet, state.graded, state.size))
    if state.errors == None:
        return None
    effect = corrected_effect(state, control = CONTROL, treatment = TREATMENT, level = LEVEL)
    for name, result in {"errors": state.errors, "judgments": state.judgments, "corrected effect": effect}.items():
        publish("audit-results/" + name, result)
    return effect.derive(scores = "audit-corrected", interval = "calibrated")

def holdout_v2(graded, forbid, reviewer = None, reviews = "", redact = []):
    """Runs every step whose inputs exist, publishes each result, and returns the verdict. The parameters are holdout_v1's."""
    records = eligibility(graded, forbid = forbid, max_excluded = MAX_EXCLUDED, arms = [TREATMENT, CONTROL])
    excluded = records.where(status = "excluded").select("item", "arm", "repeat", "reason")
    publish("exclusions", excluded or "All %d runs are eligible." % len(records))
    automated = _publish_scores("automated", records)
    publish("automated/tools", tool_use(records) or "No eligible run fired a skill or read a file.")

    review_state = review(records, reviewer = reviewer, reviews = reviews, redact = redact, seed = SHUFFLE_SEED)
    blind = _publish_review(review_state, reviews)
    corrected = _publish_audit(audit(review_state, passed = AUDITED, failed = AUDITED, seed = AUDIT_SEED, level = LEVEL))

    columns = ["scores", "interval", "estimate", "low", "high", "level", "method"]
    publish("side by side", concat([effect.select(*columns) for effect in [automated, blind, corrected] if effect]))
    blind_line = _format_effect(blind) if blind else "The blind review is not in, and the verdict needs it."
    publish("verdict", "\n".join([format_verdict(automated, blind), _format_effect(automated), blind_line]))
    publish("limits", "Results for one case only describe it. With three runs in each arm, a pooled difference below about 0.2 is likely to go undetected.")
    return verdict_v1(automated[0], blind[0] if blind else None)
