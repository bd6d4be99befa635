"""The rules of a study of prompting claims, beside the verdict in status_v1.star.

A cell is one claim on one model, over both arms.
"""

load("status_v1.star", "DRIFT", "SLACK", "STABLE", "THRESHOLD", "status_v1")

PROBE_CALLS = 30  # for each task set
WALLS = (0.1, 0.9)  # of the scale: where the control must land for the treatment to have room
STEP = 0.05

def probe_design(items):
    """Returns how many items to probe and how often, to make PROBE_CALLS calls."""
    used = max([n for n in range(1, min(items, PROBE_CALLS) + 1) if PROBE_CALLS % n == 0])
    return used, PROBE_CALLS // used

def calibrate(probed):
    """Decides from a graded probe of the control arm whether a task set is worth buying.

    Repeats of an item are one look written down again, so the effective n counts items.
    """
    control = stats.mean(probed)[0]
    row = {"calls": len(probed), "effective_n": control.n, "control": control.estimate, "of_scale": None}
    if control.estimate == None:
        return row | {"bought": False, "why": "no answer could be scored"}
    if control.scale_low == None:
        return row | {"bought": True, "why": "unbounded, so it has no walls"}
    share = (control.estimate - control.scale_low) / (control.scale_high - control.scale_low)
    why = "at the floor" if share < WALLS[0] - SLACK else "at the ceiling" if share > WALLS[1] + SLACK else None
    return row | {"of_scale": share, "bought": why == None, "why": why or "room to move"}

def screen(probed):
    """Flags a model from its records at temperature 0 with no word on reasoning."""
    reasoning = [tokens for tokens in probed["reasoning_tokens"] if tokens != None]
    answered = probed.where(lambda r: r.effective_settings != None or r.status == "valid")
    return {
        "rejects_fixed_sampling": any([(s or {}).get("temperature") != 0 for s in answered["effective_settings"]]) if answered else None,
        "reasons_by_default": max(reasoning) > 0 if reasoning else None,
    }

def _compare(scored, instrument, textbook):
    if instrument == "pair":
        return stats.paired(scored, by = ["claim", "model"], method = "t" if textbook else None)
    if instrument == "record":
        return stats.unpaired(scored, by = ["claim", "model"], unit = "record", method = "welch" if textbook else None)
    fail('got the instrument %r, want "pair" or "record"' % (instrument,))

def judge_cells(scored, claim, priors = {}):
    """Returns a row for each model: one rule, on the interval of the claim's instrument.

    The interval is the calibrated default. textbook_verdict is what the t interval would give.
    priors maps (claim, model) to the verdict of an earlier run.
    """
    better = claim.get("better", "higher")
    verdict = lambda r: status_v1(r, better, priors.get((r.claim, r.model)))
    textbook = _compare(scored, claim["instrument"], True)
    return _compare(scored, claim["instrument"], False).derive(
        instrument = claim["instrument"],
        verdict = verdict,
        threshold = lambda r: None if r.scale_low == None else THRESHOLD * (r.scale_high - r.scale_low),
        textbook_verdict = [verdict(r) for r in textbook],
        pass_criterion = claim.get("passCriterion"),  # a design target, which decides nothing
    )

def derive_thresholds(cells):
    """For each scale, the widest half-width where an arm varied, rounded up to a STEP. It is reported, never applied."""
    rows = []
    for low, high in sorted(set([(c.scale_low, c.scale_high) for c in cells if c.scale_low != None])):
        on_scale = cells.where(scale_low = low, scale_high = high)
        widths = [(c.high - c.low) / 2 for c in on_scale if c.varied and c.low != None]
        rows.append({
            "scale": fmt("{:g} to {:g}", low, high),
            "applied": THRESHOLD * (high - low),
            "derived": round(math.ceil(max(widths) / STEP - SLACK) * STEP, 2) if widths else None,
            "rests_on_cells": len(widths),
            "of_cells": len(on_scale),
        })
    return table(rows)

def check_lead(cells, lead):
    """Says whether the stated lead is, as stated, the one claim that is Stable on every model."""
    claims = sorted(set(cells["claim"]))
    if lead not in claims:
        return "The stated lead, %s, was not measured." % lead
    everywhere = [c for c in claims if set(cells.where(claim = c)["verdict"]) == set([STABLE])]
    if everywhere == [lead]:
        return "The stated lead, %s, is the one claim that is Stable on every model." % lead
    if lead in everywhere:
        return "The stated lead, %s, is Stable on every model, but is not alone: %s." % (lead, ", ".join(everywhere))
    return "The stated lead, %s, is not Stable on every model. Claims that are: %s." % (lead, ", ".join(everywhere) or "none")

def co_lead(cells):
    """Returns the most-sampled resolved null, or None, and how many nulls it was chosen from."""
    nulls = [c for c in cells if c.verdict == DRIFT and c.valid == c.attempted]
    ranked = sorted(nulls, key = lambda c: (-c.valid, -round(c.high - c.low, 9), c.claim, c.model))
    return ranked[0] if ranked else None, len(nulls)

def _shortfall(r):
    if r.status != "valid":
        return r.reason
    return "cut off at max_tokens" if r.stop_reason == "length" else "no answer to extract" if r.unextracted else None

def shortfalls(records):
    """Names each record that was lost, cut off or unextracted: where, why, how many, and between what times."""
    short = records.derive(reason = _shortfall).where(lambda r: r.status != "valid" or r.reason != None)
    return short.summarize(
        by = ["claim", "model", "arm", "status", "reason"],
        records = ("item", "count"),
        first = ("called_at", "min"),
        last = ("called_at", "max"),
    )
