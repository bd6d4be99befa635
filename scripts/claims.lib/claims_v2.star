"""A study of prompting claims: the model screen, the probe, the verdicts and the published results.

A cell is one claim on one model, over both arms.
"""

load("claim_file_v1.star", "describe_difference", "read_claim")
load("claims_v1.star", "calibrate", "check_lead", "co_lead", "derive_thresholds", "judge_cells", "probe_design", "screen", "shortfalls")
load("status_v1.star", "REVERSED", "SLACK", "STABLE")
load("status_v2.star", "get_threshold", "status_v2")

MAX_TRUNCATED_FRACTION = 0.2  # of either arm's probe answers

def decide_purchase(graded_control, treatment):
    """Returns calibrate's row for the control arm's probe, rejected if either arm is truncated too often.

    The treatment's probe records are not graded, so the probe reveals no effect.
    """
    row = calibrate(graded_control)
    for name, records in {"control": graded_control, "treatment": treatment}.items():
        fraction = len(records.where(stop_reason = "length")) / len(records)
        row[name + "_cut_off"] = fraction
        if fraction > MAX_TRUNCATED_FRACTION + SLACK:
            row |= {"bought": False, "why": fmt("{:.0%} of {} answers are cut off; raise max_tokens", fraction, name)}
    return row

def compute_cells(scored, spec, priors = {}, thresholds = {}):
    """Returns the rows of judge_cells under status_v2, with a label that marks a fragile verdict."""
    def compute_verdict(row):
        return status_v2(row, spec["better"], priors.get((row.claim, row.model)), thresholds)

    def is_fragile(row):
        # An unbounded scale has no worst case, so any incomplete answer could change its estimate.
        incomplete_count = row.control_cut_off + row.treatment_cut_off + row.attempted - row.valid
        return incomplete_count > 0 if row.fragile == None else row.fragile

    if spec["instrument"] == "pair":
        textbook = stats.paired(scored, by = ["claim", "model"], method = "t")
    else:
        textbook = stats.unpaired(scored, by = ["claim", "model"], unit = "record", method = "welch")
    return judge_cells(scored, spec, priors).derive(
        verdict = compute_verdict,
        threshold = lambda row: get_threshold(row.scale_low, row.scale_high, thresholds),
        textbook_verdict = [compute_verdict(row) for row in textbook],
        fragile = is_fragile,
        better = spec["better"],
        measure = "words" if spec["grader"] == "words" else None,
    ).derive(label = lambda row: (row.verdict or "No verdict") + (" (fragile)" if row.fragile else ""))

def _includes_zero(cell):
    return cell.low != None and cell.low <= SLACK and cell.high >= -SLACK

def select_co_lead(cells):
    """Returns co_lead's cell and count, among the cells whose interval includes 0."""
    return co_lead(cells.where(_includes_zero))

def _format_count(cells, verdict):
    matching = cells.where(verdict = verdict)
    fragile_count = len(matching.where(fragile = True))
    return str(len(matching)) + (" (%d fragile)" % fragile_count if fragile_count else "")

def _format_cells(cells):
    return "; ".join([fmt("{} on {}, {:+.3g}, {}", c.claim, c.model, c.estimate, c.label) for c in cells]) or "none"

def format_verdict(cells, lead = ""):
    """Returns the counts of verdicts in cells, the check of the claim lead, and the co-lead."""
    null, null_count = select_co_lead(cells)
    measured = cells.where(lambda cell: cell.low != None)
    below_threshold = measured.where(lambda cell: cell.verdict == "In free drift" and not _includes_zero(cell))
    lines = [fmt("{} of {} cells are Stable, and {} Reversed.", _format_count(cells, STABLE), len(cells), _format_count(cells, REVERSED))]
    if lead:
        lines.append(check_lead(cells, lead) + (" Its result is fragile." if cells.where(claim = lead, fragile = True) else ""))
    if null:
        lines.append(fmt(
            "The co-lead is {} on {}: {} on {} valid records, the most sampled of {} nulls, whose intervals include 0.",
            *[null.claim, null.model, null.label, null.valid, null_count]
        ))
    else:
        lines.append("There is no co-lead: no cell with complete coverage has an interval that includes 0.")
    if below_threshold:
        lines.append("Effects whose interval excludes 0, but that are below the threshold: %s." % _format_cells(below_threshold))
    if measured.where(fragile = True):
        lines.append("Fragile, because lost, cut-off or unextracted answers could change the result: %s." % _format_cells(measured.where(fragile = True)))
    counts = {
        "are saturated, with both arms at one bound": len(cells.where(saturated = True)),
        "are Unobservable whatever their interval, since their scale is unbounded": len(cells.where(lambda cell: cell.scale_low == None)),
        "have too few units for a verdict": len(cells.where(lambda cell: cell.verdict == None)),
    }
    return "\n".join(lines + [fmt("{} of {} cells {}.", count, len(cells), text) for text, count in counts.items() if count])

def _run_probe(claim, arm_name, subject, item_count, repeats, budget_usd):
    arms = {arm_name: claim.arms[arm_name]}
    return run_arms(claim.cases.sample(item_count, seed = 1), arms, [subject], repeats = repeats, role = "probe", budget_usd = budget_usd)

def _screen_models(claim, model_names, exempt_names, budget_usd):
    """Publishes the screen, and returns the names of the models to use, and the screen's records."""
    probes = [_run_probe(claim, "control", model(name, temperature = 0), 1, 1, budget_usd) for name in model_names]
    rows = []
    for name, records in zip(model_names, probes):
        flags = screen(records)
        rows.append({"model": name} | flags | {"used": name in exempt_names or not any(flags.values())})
    publish("models", table(rows))
    return [row["model"] for row in rows if row["used"]], probes

def _probe_claims(claims, subject, budget_usd):
    """Publishes the probe, and returns the claims that cleared it, and the probe's records."""
    rows, probes = [], []
    for claim in claims:
        item_count, repeats = probe_design(len(claim.cases))
        control = grade(_run_probe(claim, "control", subject, item_count, repeats, budget_usd), claim.grader, budget_usd = budget_usd)
        treatment = _run_probe(claim, "treatment", subject, item_count, 1, budget_usd)
        rows.append({"claim": claim.id} | decide_purchase(control, treatment))
        probes += [control, treatment]
    publish("probe", table(rows))
    return [claim for claim, row in zip(claims, rows) if row["bought"]], probes

def _check_study(claims, model_names, exempt_names, thresholds, lead):
    scales = [tuple(claim.spec["scale"]) for claim in claims if claim.spec["scale"] != "unbounded"]
    for scale in thresholds:
        if scale not in scales:
            fail(fmt("thresholds: got the scale {:g}..{:g}, expected the scale of a claim", *scale))
    for name in exempt_names:
        if name not in model_names:
            fail("screen_exempt: got %r, expected one of the models" % name)
    if lead and lead not in [claim.id for claim in claims]:
        fail("lead: got %r, expected the name of a claim's file without its extension" % lead)

def run_claims_study(directory, model_names, judge_name = "", judge_max_tokens = 1024, lead = "", thresholds = {}, screen_exempt = [], prior = "", probe_budget_usd = 5):
    """Tests each claim file in directory on each of model_names, publishes the results, and returns the cells.

    judge_name grades rubrics, and defaults to the last model. lead is the claim stated to be Stable on every model.
    thresholds is as for status_v2. screen_exempt names models to use even if they fail the screen.
    prior is the path of an earlier run's cells, without which no cell can be Decaying.
    """
    if not model_names:
        fail("models: got none, expected models=VENDOR/NAME,VENDOR/NAME")
    judge_name = judge_name or model_names[-1]
    judge = model(judge_name, temperature = 0, max_tokens = judge_max_tokens, reasoning = "none")
    claims = [read_claim(path, judge) for path in glob(directory + "/*.{yaml,yml}")]
    if not claims:
        fail("claims: got %r, expected a directory with a .yaml file for each claim" % directory)
    _check_study(claims, model_names, screen_exempt, thresholds, lead)
    priors = {(row.claim, row.model): row.verdict for row in read(prior)} if prior else {}

    # The probe's cap is divided among the screens, the arms of each task set, and the judges.
    rubric_count = len([claim for claim in claims if claim.spec["grader"] == "rubric"])
    step_budget_usd = probe_budget_usd / (len(model_names) + 2 * len(claims) + rubric_count)
    used_names, screen_records = _screen_models(claims[0], model_names, screen_exempt, step_budget_usd)
    if not used_names:
        stop("every model rejects temperature 0 or reasons by default; to use one regardless, pass screen_exempt=VENDOR/NAME")
    models = [model(name, temperature = 0, reasoning = "none") for name in used_names]
    bought, probe_records = _probe_claims(claims, models[0], step_budget_usd)
    if not bought:
        stop("no task set cleared the probe; see the column why")

    scored = [grade(run_arms(claim.cases, claim.arms, models, repeats = claim.spec["repeats"]), claim.grader) for claim in bought]
    records = concat(scored)
    cells = concat([compute_cells(graded, claim.spec, priors, thresholds) for claim, graded in zip(bought, scored)])
    applied = {fmt("{:g} to {:g}", c.scale_low, c.scale_high): c.threshold for c in cells if c.threshold != None}
    publish("verdict", "\n".join([
        format_verdict(cells, lead),
        fmt("The screen kept out {} of {} models.", len(model_names) - len(used_names), len(model_names)),
        fmt("The probe kept {} of {} task sets from being bought.", len(claims) - len(bought), len(claims)),
    ]))
    publish("claims", table([{"claim": claim.id, "statement": claim.spec["claim"]} | describe_difference(claim.spec) for claim in bought]))
    publish("grid", plot.verdicts(cells, value = "label"))
    publish("cells", cells)
    publish("where the textbook t disagrees", cells.where(lambda c: c.verdict != c.textbook_verdict).select("claim", "model", "verdict", "textbook_verdict", "fragile"))
    if applied:
        publish("thresholds", derive_thresholds(cells).derive(applied = lambda row: applied[row.scale]))
    publish("shortfalls", shortfalls(records))
    publish("parity", parity(records, by = ["claim"]))
    publish("spend", spend(concat(screen_records + probe_records + [records]), by = ["model"]))
    limits = ["Each cell is a paired comparison on a small fixed task set, and supports no reading beyond that pairing. A verdict belongs to the model on its row."]
    if rubric_count:
        limits.append("The rubric is judged by %s%s." % (judge_name, ", which is also under test" if judge_name in used_names else ""))
    if screen_exempt:
        limits.append("Exempt from the screen, so possibly run with other settings: %s." % ", ".join(screen_exempt))
    publish("limits", " ".join(limits))
    return cells
