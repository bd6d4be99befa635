"""Reads a plugin, and gives a model the tools Read, Glob, Grep and Skill over an in-memory copy of its text files."""

_TEXT_FILES = "**/*.{md,mdx,txt,json,yaml,yml,toml,csv,html,css,js,ts,py,sh}"
_GLOB_PATTERNS = {"**/": "(?:.*/)?", "**": ".*", "*": "[^/]*", "?": "[^/]", "{": "(?:", ",": "|", "}": ")"}

def read_plugin(directory, suite_name):
    """Returns the files (text by relative path), skills (text by name) and names of the plugin in directory.

    It omits each directory named suite_name.
    """
    prefix = directory.rstrip("/") + "/"
    paths = [path.removeprefix(prefix) for path in glob(prefix + _TEXT_FILES)]
    files = {path: read_text(prefix + path) for path in paths if suite_name not in path.split("/")}
    if not files:
        fail("plugin: got %r, expected a directory with the plugin's text files" % directory)
    skills = {path.split("/")[-2]: text for path, text in files.items() if re.fullmatch(r"skills/[^/]+/SKILL\.md", path)}
    manifest = json.decode(files.get(".claude-plugin/plugin.json", "{}"))
    return struct(files = files, skills = skills, names = [manifest["name"]] if "name" in manifest else [])

def _split_skill(text):
    """Returns the description and the body of a SKILL.md."""
    parts = re.fullmatch(r"\s*---\r?\n(.*?)\n---(.*)", text, re.S)
    if not parts:
        return "", text
    description = re.search(r"^description:[ >|-]*(.*(?:\n[ \t].*)*)", parts.group(1), re.M)
    return " ".join(description.group(1).split()) if description else "", parts.group(2).strip()

def build_tools(files, skills):
    """Returns the tools by name. files maps a path to its text, and skills a name to its SKILL.md."""
    def read_file(file_path):
        path = file_path.removeprefix("./")
        return files[path] if path in files else fail("file_path: got %r, expected an existing file" % file_path)

    def find_files(pattern):
        tokens = re.findall(r"\*\*/?|.", pattern.removeprefix("./"))
        expression = "".join([_GLOB_PATTERNS.get(token, re.escape(token)) for token in tokens])
        if not re.fullmatch(r"[^{}]*(?:\{[^{}]*\}[^{}]*)*", pattern):
            fail("pattern: got %r, expected balanced braces" % pattern)
        return "\n".join([path for path in files if re.fullmatch(expression, path)]) or "No files found"

    def search_files(pattern):
        lines = [path + ":" + line for path, text in files.items() for line in text.splitlines() if pattern.lower() in line.lower()]
        return "\n".join(lines) or "No matches found"

    def load_skill(skill):
        return _split_skill(skills[skill])[1] if skill in skills else fail("skill: got %r, expected %s" % (skill, " or ".join(skills)))

    tools = {
        "Read": define_tool(read_file, "Returns the text of a file.", {"file_path": "string"}, name = "Read"),
        "Glob": define_tool(find_files, "Lists the files that match a glob.", {"pattern": "string"}, name = "Glob"),
        "Grep": define_tool(search_files, "Lists the lines of files that contain a literal text.", {"pattern": "string"}, name = "Grep"),
    }
    if skills:
        listing = ["%s: %s" % (name, _split_skill(text)[0]) for name, text in skills.items()]
        parameters = {"skill": {"type": "string", "enum": skills.keys()}}
        tools["Skill"] = define_tool(load_skill, "\n".join(["Loads the instructions of a skill."] + listing), parameters, name = "Skill")
    return tools

def run_with_tools(cases, plugin, subject, repeats):
    """Runs cases on the model subject with and without plugin, under each case's allowed_tools and max_turns."""
    tools_by_arm = {"with": build_tools(plugin.files, plugin.skills), "without": build_tools({}, {})}
    available = ["Read", "Glob", "Grep", "Skill"]
    groups = {}
    for case in cases:
        for name in case.allowed_tools:
            if name not in available:
                fail("%s: allowed_tools: got %s, expected %s; for other tools pass agent=claude-code" % (case.id, name, ", ".join(available)))
        allowed = tuple([name for name in case.allowed_tools or available if name not in case.disallowed_tools])
        groups.setdefault((allowed, case.max_turns, case.append_system_prompt != None), []).append(case.id)

    runs = []
    for (allowed, max_turns, has_system), ids in groups.items():
        arms = {
            name: arm("{prompt}", system = "{append_system_prompt}" if has_system else None, tools = [tools[n] for n in allowed if n in tools], max_steps = max_turns)
            for name, tools in tools_by_arm.items()
        }
        runs.append(run_arms(cases.where(lambda case: case.id in ids), arms, [subject], repeats = repeats))
    return concat(runs)
