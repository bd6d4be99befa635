package main

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"evalsh/internal/providertest"
)

// The synthetic study has 18 claims of 46 items on 3 models, and a nineteenth that the probe must exclude.
const (
	syntheticItemCount = 46
	rubricClaim        = 15
	wordsClaim         = 16
	outageClaim        = 17
	easyClaim          = 18
)

// getCorrectCount returns the number of items of claim that model answers correctly in arm.
func getCorrectCount(claim int, model, arm string) int {
	switch {
	case claim == easyClaim, claim == 2 && model == "c":
		return syntheticItemCount
	case arm == "control":
		return 20
	case claim == 0, claim == rubricClaim && model == "a", claim == 1 && model != "a":
		return 42
	case claim == 1:
		return 2
	case claim == 3:
		return 28 // a true effect below the threshold
	}
	return 20
}

func generateSyntheticAnswer(c providertest.Call) providertest.Answer {
	switch {
	case c.Model == "b" && c.Temperature != nil:
		return providertest.Answer{Error: providertest.ErrorNoTemperature}
	case c.Model == "judge" && strings.Contains(c.Prompt, "baffling"):
		return providertest.Answer{Text: "Looks fine. VERDCT: 5"}
	case c.Model == "judge" && strings.Contains(c.Prompt, "It is 1"):
		return providertest.Answer{Text: `{"reason": "right", "score": 5}`}
	case c.Model == "judge":
		return providertest.Answer{Text: `{"reason": "wrong", "score": 1}`}
	}
	var claim, item int
	var arm string
	_, _ = fmt.Sscan(c.Prompt, &arm, &claim, &item) // any other prompt receives a wrong answer
	switch {
	case claim == outageClaim && c.Model == "c" && item >= 41:
		return providertest.Answer{Status: 502, Body: "the upstream is down", Header: map[string][]string{"X-Should-Retry": {"false"}}}
	case claim == rubricClaim && c.Model == "b" && item == 45 && arm == "treatment":
		return providertest.Answer{Text: "It is baffling"}
	case item < getCorrectCount(claim, c.Model, arm):
		return providertest.Answer{Text: "It is 1"}
	}
	return providertest.Answer{Text: "It is 0"}
}

func writeSyntheticClaims(t *testing.T, dir string) {
	for claim := range easyClaim + 1 {
		grader := map[int]string{rubricClaim: "rubric\nrubric: It is right.\nscale: [1, 5]", wordsClaim: "words\nscale: unbounded"}[claim]
		if grader == "" {
			grader = "number\nscale: [0, 1]"
		}
		spec := fmt.Sprintf("claim: planted\ntasks: %d.csv\ncontrol: control {q}\ntreatment: treatment {q}\ngrader: %s\n"+
			"passCriterion: 0.05\ninstrument: %s\nmax_tokens: 20\n", claim, grader, []string{"record", "pair"}[claim%2])
		tasks := "id,q,target\n"
		for item := range syntheticItemCount {
			tasks += fmt.Sprintf("i%d,%d %d,1\n", item, claim, item)
		}
		for name, text := range map[string]string{fmt.Sprintf("C%02d.yaml", claim): spec, fmt.Sprintf("%d.csv", claim): tasks} {
			if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o666); err != nil {
				t.Fatal(err)
			}
		}
	}
}

func TestClaimsStudy_DetectsSyntheticEffects(t *testing.T) {
	t.Parallel()
	dir, server := t.TempDir(), providertest.StartServer(t, generateSyntheticAnswer)
	writeSyntheticClaims(t, dir)
	plan, _ := filepath.Abs("../../scripts/claims.star")
	output := runShell(t, dir, `evalsh run "$PLAN" --explore --json --store store claims=. models=llamacpp/a,llamacpp/b,llamacpp/c `+
		`judge=llamacpp/judge screen_exempt=llamacpp/b lead=C00 2>log || { cat log; false; }`, "PLAN="+plan, "LLAMACPP_BASE_URL="+server.BaseURL)
	var run struct {
		Published struct {
			Verdict string
			Cells   []struct {
				Claim, Model, Verdict, Instrument string
				Attempted, Valid                  int
			}
			Probe, Models, Shortfalls []map[string]any
		}
	}
	if err := json.Unmarshal([]byte(output), &run); err != nil {
		t.Fatal(err)
	}
	published := run.Published

	expectedVerdicts := map[string]string{
		"C00 a": "Stable", "C00 b": "Stable", "C00 c": "Stable", "C01 a": "Reversed", "C01 b": "Stable", "C01 c": "Stable",
		"C02 c": "Unobservable", "C15 a": "Stable", "C16 a": "Unobservable", "C16 b": "Unobservable", "C16 c": "Unobservable",
	}
	expectedInvalidCounts := map[string]int{"C15 b": 1, "C17 c": 10}
	recordCount := 0
	for _, cell := range published.Cells {
		name := cell.Claim + " " + strings.TrimPrefix(cell.Model, "llamacpp/")
		if expected := expectedVerdicts[name]; cell.Verdict != expected && (expected != "" || cell.Verdict != "In free drift") {
			t.Errorf("verdict of %s: got %q, expected %q", name, cell.Verdict, expected)
		}
		if cell.Attempted-cell.Valid != expectedInvalidCounts[name] {
			t.Errorf("invalid count of %s: got %d, expected %d", name, cell.Attempted-cell.Valid, expectedInvalidCounts[name])
		}
		recordCount += cell.Attempted
	}
	if len(published.Cells) != 54 || recordCount != 54*2*syntheticItemCount {
		t.Errorf("got %d cells of %d records, expected 54 cells of %d", len(published.Cells), recordCount, 54*2*syntheticItemCount)
	}
	for part, expected := range map[string][]string{
		published.Verdict:                      {"C00, is the one claim", "on 92 valid records", "1 of 54 cells are saturated"},
		fmt.Sprint(published.Probe[easyClaim]): {"bought:false", "calls:30", "why:at the ceiling"},
		fmt.Sprint(published.Models[0]):        {"rejects_fixed_sampling:false"},
		fmt.Sprint(published.Models[1]):        {"rejects_fixed_sampling:true"},
		fmt.Sprint(published.Shortfalls):       {"status:ungraded", "status:invalid", "the upstream is down"},
	} {
		for _, text := range expected {
			if !strings.Contains(part, text) {
				t.Errorf("text: got %s, expected substring %q", part, text)
			}
		}
	}
}
