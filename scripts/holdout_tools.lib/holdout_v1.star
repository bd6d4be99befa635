"""A held-out study of a plugin: eligibility, automated scores, a blind review, an audit and the verdict."""

IMPROVEMENT = "Improvement detected"
INCONCLUSIVE = "Inconclusive (depends on grading)"
WORSE = "Worse"
NO_DIFFERENCE = "No clear difference detected"
PENDING = "Pending"

CONTROL = "without"
TREATMENT = "with"

MAX_EXCLUDED = 1  # runs, in any one case and arm
LEVEL = 0.9
ITERATIONS = 10000
BOOTSTRAP_SEED = 7
SHUFFLE_SEED = 20260924
AUDIT_SEED = 20260925
AUDITED = 15  # of the judge's passes, and as many of its fails

# A case does not discriminate if both arms average at least CEILING, or both at most FLOOR.
CEILING = 0.9
FLOOR = 0.1

# Keeps rounding in the last digit from deciding a verdict.
SLACK = 1e-9

def verdict_v1(automated, blind):
    """Returns the verdict from the low and high of each pooled interval. blind is None until the review is in."""
    if blind == None:
        return PENDING
    above = [row for row in [automated, blind] if row["low"] != None and row["low"] > SLACK]
    if len(above) == 2:
        return IMPROVEMENT
    if len(above) == 1:
        return INCONCLUSIVE
    if automated["high"] != None and automated["high"] < -SLACK:
        return WORSE
    return NO_DIFFERENCE

def pooled(records, scores):
    """Returns the mean over cases of with minus without, labelled as these scores.

    The first row has the planned bootstrap interval, which decides the verdict. With few runs that
    covers less often than it says, so the second has the calibrated interval.
    """
    def estimate(interval, **method):
        labelled = records.derive(scores = scores, interval = interval)
        return stats.stratified(labelled, by = ["scores", "interval"], control = CONTROL, treatment = TREATMENT, level = LEVEL, **method)

    return concat([
        estimate("planned", method = "percentile", iterations = ITERATIONS, seed = BOOTSTRAP_SEED, rng = "python"),
        estimate("calibrated"),
    ])

def per_case(records):
    """Returns each case's mean in each arm. It only describes: so few runs support no claim about one case."""
    rows = []
    for item in records.distinct("item")["item"]:
        treated, control = [records.where(item = item, arm = arm, status = "valid")["score"] for arm in [TREATMENT, CONTROL]]
        means = [sum(scores) / len(scores) for scores in [treated, control]]
        rows.append({
            "item": item,
            TREATMENT: means[0],
            CONTROL: means[1],
            "difference": means[0] - means[1],
            TREATMENT + "_runs": len(treated),
            CONTROL + "_runs": len(control),
            "label": "non-discriminating" if min(means) >= CEILING - SLACK or max(means) <= FLOOR + SLACK else None,
        })
    return table(rows)

def criterion_counts(records):
    """Returns how many eligible runs passed each criterion in each arm, indicators included."""
    rows = {}
    for j in criteria(records):
        row = rows.setdefault((j.item, j.criterion), {"item": j.item, "criterion": j.criterion, "kind": j.kind, "scored": j.scored})
        for arm in [TREATMENT, CONTROL]:
            row.setdefault(arm + "_passed", 0)
            row.setdefault(arm + "_runs", 0)
        if j.passed != None:
            row[j.arm + "_passed"] += int(j.passed)
            row[j.arm + "_runs"] += 1
    return table(rows.values())

def tool_use(records):
    """Returns how many eligible runs fired each skill and read each file, or None if none did. A failed call is no use."""
    uses = {"Skill": ("skill fired", "skill"), "Read": ("file read", "file_path")}
    runs = {}
    for call in tool_calls(records.where(status = "valid")):
        if call.tool in uses and not call.is_error:
            use, field = uses[call.tool]
            arguments = json.decode(call.input, None)
            name = arguments.get(field) if type(arguments) == "dict" else None
            runs.setdefault((call.item, call.arm, use, str(name)), set()).add(call.repeat)
    if not runs:
        return None
    return table([{"item": k[0], "arm": k[1], "use": k[2], "name": k[3], "runs": len(runs[k])} for k in sorted(runs)])

def holdout_v1(graded, forbid, reviewer = None, reviews = "", redact = []):
    """Carries the study as far as it can go, publishes each part on its own, and returns the verdict.

    graded holds the records of the arms "with" and "without", and forbid names the held-out folders.
    The model reviewer makes the blind review, or the folder reviews holds one made elsewhere.
    redact lists names that would give the plugin away.
    """
    records = eligibility(graded, forbid = forbid, max_excluded = MAX_EXCLUDED, arms = [TREATMENT, CONTROL])
    excluded = records.where(status = "excluded").select("item", "arm", "repeat", "reason")
    publish("exclusions", excluded if len(excluded) else "All %d runs are eligible." % len(records))

    automated = _publish_scores("automated", records)
    publish("automated/tools", tool_use(records) or "No eligible run fired a skill or read a file.")

    second_look = review(records, reviewer = reviewer, reviews = reviews, redact = redact, seed = SHUFFLE_SEED)
    blind = _publish_review(second_look, reviews)
    corrected = _publish_audit(audit(second_look, passed = AUDITED, failed = AUDITED, seed = AUDIT_SEED, level = LEVEL))

    effects = [effect for effect in [automated, blind, corrected] if effect != None]
    publish("side by side", concat([e.select("scores", "interval", "estimate", "low", "high", "level", "method") for e in effects]))

    verdict = verdict_v1(automated[0], blind[0] if blind else None)
    publish("verdict", "\n".join([verdict, _in_words(automated), _in_words(blind) if blind else "The blind review is not in."]))
    return verdict

def _publish_scores(scores, records):
    effect = pooled(records, scores)
    publish(scores + "/effect", effect)
    publish(scores + "/cases", per_case(records))
    publish(scores + "/criteria", criterion_counts(records))
    return effect

def _publish_review(blind, folder):
    if len(blind.reviewers):
        publish("blind-review/reviewers", blind.reviewers)
    if len(blind.unreviewed):
        publish("blind-review/unreviewed", blind.unreviewed)
    if blind.missing:
        wait_for("replies to blind-review/packets: %s in %s" % (", ".join(blind.missing), folder or "a folder of reviews"))
    if blind.status == "flagged":
        publish("blind-review/flags", blind.flags)
        wait_for("a valid blind review; see blind-review/blind-review-validation.md")
    if blind.status != "complete":
        return None
    effect = _publish_scores("blind-review", blind.records)
    publish("blind-review/agreement", blind.agreement)
    publish("blind-review/disagreements", blind.disagreements if len(blind.disagreements) else "The review agrees with the judge throughout.")
    return effect

def _publish_audit(checked):
    if checked.status == "flagged":
        publish("audit/flags", checked.flags)
        wait_for("corrections to " + checked.sheet)
    elif checked.status == "waiting":
        wait_for("a person to grade %s with evalsh audit (%d of %d done); the verdict does not depend on it" % (checked.sheet, checked.graded, checked.size))
    if checked.errors == None:
        return None
    effect = corrected_effect(checked, control = CONTROL, treatment = TREATMENT, level = LEVEL)
    publish("audit/errors", checked.errors)
    publish("audit/judgments", checked.judgments)
    publish("audit/corrected effect", effect)
    return effect.derive(scores = "audit-corrected", interval = "calibrated")

def _in_words(effect):
    def bounds(row):
        return "undefined" if row.low == None else fmt("{:+.2f} to {:+.2f}", row.low, row.high)

    planned, calibrated = effect[0], effect[1]
    return fmt(
        "By {} scores, with minus without is {:+.2f} ({:.0%} interval {}; calibrated, {}).",
        planned.scores,
        planned.estimate,
        LEVEL,
        bounds(planned),
        bounds(calibrated),
    )
