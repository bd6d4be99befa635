"""Checks that a suite is fit to be held out from a plugin."""

MIN_CRITERIA = 4  # scored, in each case
SHARED_WORD_COUNT = 8  # consecutive words that a case and the plugin may not share
HINTS = ["plugin", "skill", "rubric", "grader", "holdout", "held out"]

def _split_words(text):
    return re.findall(r"[^\W_]+", text.lower())

def _list_word_sequences(text):
    words = _split_words(text)
    return [" ".join(words[start:start + SHARED_WORD_COUNT]) for start in range(len(words) - SHARED_WORD_COUNT + 1)]

def _is_scored(grader):
    if grader["type"] == "tool_used" and grader.get("tool") == "Skill":
        return grader.get("arm") == "both"
    return grader.get("arm") != "with-only"

def find_suite_problems(cases, plugin_files, hints = []):
    """Returns a message for each violation in cases, a result of read_suite.

    plugin_files maps each path in the plugin to its text. No prompt may contain one of HINTS or hints.
    """
    paths_by_sequence = {sequence: path for path, text in plugin_files.items() for sequence in _list_word_sequences(text)}
    problems = []
    for case in cases:
        scored = [grader for grader in case.graders if _is_scored(grader)]
        if len(scored) < MIN_CRITERIA:
            problems.append("%s: got %d scored criteria, expected at least %d" % (case.id, len(scored), MIN_CRITERIA))
        judged = {grader["name"]: grader["criteria"] for grader in scored if grader.get("criteria")}
        for name, text in judged.items():
            for verdict in ["PASS", "FAIL"]:
                if not re.search(r"\b%s\b" % verdict, text):
                    problems.append("%s: the criterion %s states no %s condition" % (case.id, name, verdict))
        prompt = "\n".join([case.prompt, case.append_system_prompt or ""])
        for hint in HINTS + hints:
            if re.search(r"\b%ss?\b" % " ".join(_split_words(hint)), " ".join(_split_words(prompt))):
                problems.append("%s: the prompt contains the hint %r" % (case.id, hint))
        for text in [prompt] + judged.values():
            shared = [sequence for sequence in _list_word_sequences(text) if sequence in paths_by_sequence]
            if shared:
                problems.append("%s: shares %r with the plugin's %s" % (case.id, shared[0], paths_by_sequence[shared[0]]))
    return problems
