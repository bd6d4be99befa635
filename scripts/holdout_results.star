"""The held-out study on the results of `claude plugin eval --ablation with-without --keep-temp`.

    evalsh run scripts/holdout_results.star results=DIR --out OUT [reviews=DIR | reviewer=VENDOR/MODEL]

forbid=A,B replaces the folders that no run may refer to, and redact=A,B adds names to hide from reviewers.
Eligibility is decided once in OUT, so give each set of results its own.
"""

load("@evalsh//holdout_v2.star", "holdout_v2")

plan("holdout-results", question = "Does the plugin improve answers to requests that it was not developed against?")

def suite_folders(cases):
    """Returns the folder that holds all the cases, if the results say."""
    parents = [case.get("dir", "").replace("\\", "/").split("/")[:-1] for case in cases]
    shared = []
    for parts in zip(*parents):
        if len(set(parts)) > 1:
            break
        shared.append(parts[0])
    folder = "/".join(shared)
    return [folder] if folder.strip("./") else []

def flaws(summary, harmless):
    """Names what keeps the results from being the whole study, and leaves no run to exclude."""
    found = ["the results are partial (%s)" % summary.get("partialReason", "no reason given")] if summary.get("partial") else []
    found += ["case %s has no runs" % case["name"] for case in summary["cases"] if not any(case.get("arms", {}).values())]
    return found + [
        "plugin %s may not have loaded (%s); if it did, say harmless=%s" % (plugin["name"], plugin["problem"], plugin["problem"])
        for plugin in summary["suite"].get("plugins", [])
        if plugin.get("problem") and plugin["problem"] not in harmless
    ]

results = param("results", "", path = True)
if not results:
    fail("name the folder that holds aggregate-result.json: results=DIR")
summary = read_json(results if results.endswith(".json") else results + "/aggregate-result.json")
reviewer = param("reviewer", "")
flawed = flaws(summary, param("harmless", []))
if flawed:
    stop("; ".join(flawed))

holdout_v2(
    load_traces(results, format = "claude-plugin-eval"),
    forbid = param("forbid", sorted(set(["evals-holdout"] + suite_folders(summary["cases"])))),
    reviewer = model(reviewer, max_tokens = 16000) if reviewer else None,
    reviews = observed("reviews", ""),
    redact = [plugin["name"] for plugin in summary["suite"].get("plugins", [])] + param("redact", []),
)
