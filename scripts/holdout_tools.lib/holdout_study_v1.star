"""A held-out study from its gates to its verdict: the suite check, the pin, the runs, the judge and holdout_v2."""

load("holdout_v2.star", "holdout_v2")
load("plugin_v1.star", "read_plugin", "run_with_tools")
load("suite_check_v1.star", "find_suite_problems")

RUN_COUNT = 3  # for each case and arm

def _run_claude_code(cases, plugin_directory, subject, max_cost_usd):
    arms = {
        name: arm("{prompt}", agent = agents.claude_code(plugin = directory, per_case = True, max_cost_usd = max_cost_usd))
        for name, directory in {"with": plugin_directory, "without": None}.items()
    }
    return run_arms(cases, arms, [subject], repeats = RUN_COUNT)

def run_holdout_study(suite_directory, plugin_directory, subject, judge, agent = "", commit = "", reviewer = None, reviews = "", redact = [], vote_count = 3, max_run_cost_usd = 0.5):
    """Tests the plugin on the suite with the models subject and judge, and returns the verdict.

    agent is "claude-code", whose runs each cost at most max_run_cost_usd, or "" for the tools of plugin_v1.
    commit pins the repository outside the suite. reviewer, reviews and redact are as for holdout_v2.
    vote_count is the number of judge calls for each judgment.
    """
    if agent not in ["", "claude-code"]:
        fail('agent: got %r, expected "claude-code" or ""' % agent)
    cases = read_suite(suite_directory)
    suite_name = suite_directory.rstrip("/").rpartition("/")[2]
    plugin = read_plugin(plugin_directory, suite_name)

    # A skill's name of one word can be the topic of a request, so only longer names are hints.
    hints = plugin.names + redact + [name for name in plugin.skills if "-" in name]
    problems = find_suite_problems(cases, plugin.files, hints)
    if problems:
        fail("\n  ".join(["the suite is not fit to be held out:"] + problems))
    if commit:
        git_unchanged(commit, exclude = [suite_directory] + ([reviews] if reviews else []))
    publish("suite check", "All %d cases pass the suite check." % len(cases))

    if agent:
        runs = _run_claude_code(cases, plugin_directory, subject, max_run_cost_usd)
    else:
        runs = run_with_tools(cases, plugin, subject, RUN_COUNT)
    graded = grade(runs, graders.suite(cases, judge = judge, votes = vote_count))
    return holdout_v2(graded, forbid = [suite_name], reviewer = reviewer, reviews = "" if reviewer else reviews, redact = hints)
