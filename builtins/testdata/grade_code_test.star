answers = table([{"output": "x = 1", "test": "assert x", "prompt": "Write it.", "case_prompt": "def f():"}])

def test_create_sandbox_rejects_bad_arguments():
    assert.fails(lambda: create_sandbox(memory_mb = 0), "memory_mb: got 0")
    assert.fails(lambda: create_sandbox(disk_mb = -1), "disk_mb: got -1")
    assert.fails(lambda: create_sandbox(image = "--privileged"), "image: got")
    assert.fails(lambda: create_sandbox(read_only = ["/"]), "read_only: got")
    assert.fails(lambda: create_sandbox(read_only = ["tools"]), "absolute path")
    assert.fails(lambda: create_sandbox(files = ["missing.txt"]), "missing.txt")

def test_code_graders_reject_bad_arguments():
    assert.fails(lambda: graders.run_python(" "), "program: got an empty")
    assert.fails(lambda: graders.run_python("{output}", timeout = 0), "timeout: got 0")
    assert.fails(lambda: graders.run_python("{output}", sandbox = "docker"), "create_sandbox")
    assert.fails(lambda: graders.run_command([]), "got no program")
    assert.fails(lambda: graders.run_command("make test"), "for a shell")
    assert.fails(lambda: graders.run_command(["sh", "-c", "{output}"]), "got a placeholder")
    assert.fails(lambda: graders.run_command(["true"], files = {"../a": ""}), "inside the directory")

def test_run_python_rejects_bad_templates():
    assert.fails(lambda: grade(answers, graders.run_python("{output}\n{tests}")), "tests")
    assert.fails(lambda: grade(answers, graders.run_python("{{output}}")), "literal text")
    assert.fails(lambda: grade(answers, graders.run_python("{prompt}{output}")), "case_prompt")

def test_run_python_needs_allow_exec():
    assert.fails(lambda: grade(answers, graders.run_python("{output}\n{test}")), "--allow-exec")
