package main

import (
	"strings"
	"testing"

	"evalsh/internal/sharedtest"
)

// The expected labels are those that the data set's authors published.
func TestRunPython_ReproducesHumanEvalLabelsAndReplaysWithoutPython(t *testing.T) {
	env := []string{
		"SOURCE=" + sharedtest.GetPath(t, "real/humaneval/gpt4_reflexion.jsonl"),
		`CODE=problems = read("problems.jsonl")
answers = table([{"output": r.prompt + r.solution, "test": r.test, "name": r.entry_point} for r in problems])
scored = grade(answers, graders.run_python("from typing import *\n{output}\n{test}\ncheck({name})", timeout = 20))
assert.eq([score == 1 for score in scored["score"]], problems["is_solved"])
print(len(scored), sum(scored["score"]))`,
	}
	directory := t.TempDir()
	for _, command := range []string{
		`cp "$SOURCE" problems.jsonl; evalsh --allow-exec -e "$CODE"`,
		`PATH=/nonexistent "$(command -v evalsh)" -e "$CODE"`,
	} {
		if output := runShell(t, directory, command, env...); !strings.Contains(output, "164 150") {
			t.Errorf("%s: got %q, expected 150 of 164 to pass", command, output)
		}
	}
}
