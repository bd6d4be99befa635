//go:build linux

package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
)

// newExecuteWorkload runs ten distinct copies of each HumanEval solution, in the sandbox and without one.
func (b *bench) newExecuteWorkload() workload {
	programs := input{path: filepath.Join(b.dataDirectory, "programs.jsonl"), writeFile: func(path string) error {
		return writePrograms(filepath.Join(b.sharedDirectory, "..", "real", "humaneval", "gpt4_reflexion.jsonl"), path, 10)
	}}
	return workload{
		name: "execute", inputs: []input{programs}, requiredRatio: 1, goalRatio: 2,
		evalsh: b.newPlanProgram(b.sharedDirectory, "execute", "source="+programs.path, "--allow-exec"),
		peers:  []toolCommand{b.newPeerProgram("no sandbox", b.sharedDirectory, "execute", programs.path)},
		check: func(evalsh timing, peers []timing) (string, error) {
			evalsh.output = bytes.Trim(evalsh.output, "[]\n")
			_, err := compareNumbers(evalsh, peers)
			return fmt.Sprintf("%s programs pass", evalsh.output), err
		},
	}
}

// writePrograms writes copyCount records for each solution in the file source. A comment makes each program distinct.
func writePrograms(source, target string, copyCount int) error {
	data, err := os.ReadFile(source)
	if err != nil {
		return err
	}
	var records bytes.Buffer
	for line := range bytes.Lines(data) {
		var problem struct {
			Prompt, Solution, Test string
			EntryPoint             string `json:"entry_point"`
		}
		if err := json.Unmarshal(line, &problem); err != nil {
			return err
		}
		for index := range copyCount {
			record := map[string]string{
				"output": fmt.Sprintf("# %d\nfrom typing import *\n%s%s", index, problem.Prompt, problem.Solution),
				"test":   fmt.Sprintf("%s\ncheck(%s)", problem.Test, problem.EntryPoint),
			}
			_ = json.NewEncoder(&records).Encode(record) // strings always encode
		}
	}
	return os.WriteFile(target, records.Bytes(), 0o666)
}
