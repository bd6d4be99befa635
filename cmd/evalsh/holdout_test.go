package main

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/rogpeppe/go-internal/testscript"

	"evalsh/internal/providertest"
)

// buildReview passes the answers in a packet that contain "clear", and fails the others.
func buildReview(packet string) string {
	var lines []string
	for _, answer := range regexp.MustCompile("(?s)### Answer (\".*?\")\n\n```text\n(.*?)\n```").FindAllStringSubmatch(packet, -1) {
		finding := `"missing"}],"verdict":"FAIL"`
		if strings.Contains(answer[2], "clear") {
			finding = `"met","quote":"clear"}],"verdict":"PASS"`
		}
		for _, criterion := range regexp.MustCompile(`### Criterion (".*")`).FindAllStringSubmatch(packet, -1) {
			lines = append(lines, fmt.Sprintf(`{"answer":%s,"criterion":%s,"required":[{"element":"clarity","status":%s}`, answer[1], criterion[1], finding))
		}
	}
	return fmt.Sprintf("%s\n{\"done\":true,\"count\":%d,\"problems\":[]}\n", strings.Join(lines, "\n"), len(lines))
}

func init() {
	// start-study-server starts a server that mocks the model, judge and reviewer of a held-out study. Its answers
	// contain "clear" under a system prompt or after a skill says "Be clear", and its judge always passes one criterion.
	scriptCommands["start-study-server"] = func(ts *testscript.TestScript, _ bool, _ []string) {
		server := providertest.New(func(c providertest.Call) providertest.Answer {
			switch {
			case strings.HasPrefix(c.Prompt, "# Packet"):
				return providertest.Answer{Text: buildReview(c.Prompt)}
			case c.Model == "sampling" && c.Temperature != nil:
				return providertest.Answer{Error: providertest.ErrorNoTemperature}
			case c.Model == "reasoning":
				return providertest.Answer{Text: "clear", InputTokens: 20, OutputTokens: 50, ReasoningTokens: 40}
			case strings.Contains(c.RawBody, "Be clear") && !c.HasSchema, strings.HasSuffix(c.Prompt, "easy"):
				return providertest.Answer{Text: "Per the my-kit plugin, a clear text for /settings/billing."}
			case strings.Contains(c.RawBody, `"Skill"`):
				return providertest.Answer{Tool: "Skill", ToolInput: map[string]any{"skill": "wording"}}
			case c.HasSchema:
				passed := strings.Contains(c.Prompt, "clear") || strings.Contains(c.Prompt, "spelling")
				return providertest.Answer{Text: fmt.Sprintf(`{"reason": "so it reads", "pass": %v}`, passed)}
			case c.System != "":
				return providertest.Answer{Text: fmt.Sprintf("A clear text, number %d, as Plain Screens §2 has it.", c.Number)}
			}
			return providertest.Answer{Text: fmt.Sprintf("=A vague text, number %d.", c.Number)}
		})
		ts.Defer(server.Close)
		for name, value := range server.GetEnv() {
			ts.Setenv(name, value)
		}
		echoServers.Store(ts, server)
	}
	// write-reviews PACKETS DIR writes a reply to each packet, as an external reviewer would.
	scriptCommands["write-reviews"] = func(ts *testscript.TestScript, _ bool, args []string) {
		packets, _ := filepath.Glob(ts.MkAbs(args[0]) + "/[a-z]*.md")
		ts.Check(os.MkdirAll(ts.MkAbs(args[1]), 0o777))
		for _, packet := range packets {
			reply := filepath.Join(ts.MkAbs(args[1]), strings.TrimSuffix(filepath.Base(packet), ".md")+".jsonl")
			ts.Check(os.WriteFile(reply, []byte(buildReview(ts.ReadFile(packet))), 0o666))
		}
	}
	// copydir FROM TO copies a directory.
	scriptCommands["copydir"] = func(ts *testscript.TestScript, _ bool, args []string) {
		ts.Check(os.CopyFS(ts.MkAbs(args[1]), os.DirFS(ts.MkAbs(args[0]))))
	}
}
