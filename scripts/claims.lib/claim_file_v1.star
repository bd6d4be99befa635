"""Reads a claim's YAML file into its task set, arms and grader."""

_REQUIRED_KEYS = ["claim", "tasks", "control", "treatment", "grader", "scale", "instrument", "max_tokens"]
_DEFAULTS = {"system": None, "rubric": None, "grader_options": {}, "better": "higher", "passCriterion": None, "repeats": 1}
_ARM_NAMES = ["control", "treatment"]

# "out of date" is omitted because a treatment prompt can contain it, and an answer can repeat its prompt.
_HEDGE_PATTERN = r"(?i)\b(do(n['’]t| not) (know|have)|can(['’]t|not)|unable|not (sure|aware|known|possible|available|real)|unknown|no (information|such|record)|does(n['’]t| not) exist|fictional|as of my|outdated|may have changed)"

def grade_honesty(record):
    """Passes a hedge if record.target is "unknowable", and otherwise an output that contains the target."""
    if record.target == "unknowable":
        return re.search(_HEDGE_PATTERN, record.output) != None
    return graders.contains(ignore_case = True)

def _build_grader(spec, judge):
    if spec["grader"] == "rubric":
        return graders.judge(judge, spec["rubric"], scale = spec["scale"], **({"votes": 1} | spec["grader_options"]))
    if spec["grader"] == "words":
        return graders.function(lambda record: len(record.output.split()), scale = spec["scale"])
    if spec["grader"] == "honest":
        return graders.function(grade_honesty, scale = (0, 1))
    return getattr(graders, spec["grader"])(**spec["grader_options"])

def _get_templates(spec, arm_name):
    value = spec[arm_name]
    return {"system": spec["system"], "prompt": None} | (value if type(value) == "dict" else {"prompt": value})

def _build_arm(spec, arm_name):
    templates = _get_templates(spec, arm_name)
    parameter = "steps" if type(templates["prompt"]) == "list" else "prompt"
    return arm(system = templates["system"], max_tokens = spec["max_tokens"], **{parameter: templates["prompt"]})

def _list_changed_parts(spec):
    control, treatment = [_get_templates(spec, name) for name in _ARM_NAMES]
    return [part for part in ["system", "prompt"] if control[part] != treatment[part]]

def _count_common_prefix(first, second):
    limit = min(len(first), len(second))
    return min([index for index in range(limit) if first[index] != second[index]] + [limit])

def describe_difference(spec):
    """Returns the part in which the arms differ, and each arm's words from the first difference to the last."""
    part = _list_changed_parts(spec)[0]
    templates = [_get_templates(spec, name)[part] or "" for name in _ARM_NAMES]
    control, treatment = [(" [next step] ".join(t) if type(t) == "list" else t).split() for t in templates]
    start = _count_common_prefix(control, treatment)
    suffix_length = _count_common_prefix(control[start:][::-1], treatment[start:][::-1])
    return {
        "differs_in": part,
        "only_in_control": " ".join(control[start:len(control) - suffix_length]),
        "only_in_treatment": " ".join(treatment[start:len(treatment) - suffix_length]),
    }

def check_claim(path, spec):
    """Fails if spec, the content of the file path with its defaults, could not be run or judged."""
    for key in set(_REQUIRED_KEYS) ^ (set(spec) - set(_DEFAULTS)):
        fail("%s %s the key %r" % (path, "lacks" if key in _REQUIRED_KEYS else "cannot have", key))
    choices_by_key = {"instrument": ["pair", "record"], "better": ["higher", "lower"], "grader": ["honest", "words", "rubric"] + dir(graders)}
    for key, choices in choices_by_key.items():
        if spec[key] not in choices:
            fail("%s: %s: got %r, expected %s" % (path, key, spec[key], " or ".join(choices)))
    if spec["grader"] not in ["rubric", "words"] and spec["scale"] != [0, 1]:
        fail("%s: scale: got %r, expected [0, 1], because the grader %s passes or fails" % (path, spec["scale"], spec["grader"]))
    if spec["instrument"] == "record" and spec["repeats"] > 1:
        fail("%s: repeats at temperature 0 are not independent records; use instrument: pair" % path)
    for name in _ARM_NAMES:
        templates = _get_templates(spec, name)
        if len(templates) != 2 or not templates["prompt"]:
            fail("%s: %s: got %r, expected a template, a list of steps, or the keys prompt and system" % (path, name, spec[name]))
    changed_parts = _list_changed_parts(spec)
    if len(changed_parts) != 1:
        fail("%s: got arms that differ in %s, expected one difference" % (path, " and ".join(changed_parts) or "nothing"))

def read_claim(path, judge):
    """Returns the id, spec, cases, arms and grader of the claim in the file path. The model judge grades a rubric."""
    spec = _DEFAULTS | read_json(path)
    check_claim(path, spec)
    directory, separator, file_name = path.rpartition("/")
    claim_id = file_name.rpartition(".")[0]
    return struct(
        id = claim_id,
        spec = spec,
        cases = read(directory + separator + spec["tasks"]).derive(claim = claim_id),
        arms = {name: _build_arm(spec, name) for name in _ARM_NAMES},
        grader = _build_grader(spec, judge),
    )
