package review

import (
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestContainsQuote_IgnoresTypography(t *testing.T) {
	const answer = "**Don’t** say “Oops” — use `Try\u00a0again`,\n  then _save_ the ﬁle… or wait. It costs 10–20."
	for quote, expected := range map[string]bool{
		`Don't say "Oops" - use Try again, then save the file`: true, "“Oops”--use": true, "*say*": true, "10-20": true,
		"Don't ... save": true, "…say [...] wait…": true, "file... or wait": true,
		"save ... Don't": false, "Do say": false, "...": false, "**": false, "costs 1020": false, "say ... say": false,
	} {
		if containsQuote(answer, quote) != expected {
			t.Errorf("containsQuote(%q): got %v, expected %v", quote, !expected, expected)
		}
	}
}

func TestContainsQuote_AcceptsAnyWordSequence(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		words := rapid.SliceOfN(rapid.StringMatching(`[*“(-]?[a-zé]{1,4}[.,’—*…]?`), 1, 12).Draw(t, "words")
		from := rapid.IntRange(0, len(words)-1).Draw(t, "from")
		quote := strings.Join(words[from:rapid.IntRange(from+1, len(words)).Draw(t, "to")], " ")
		if !containsQuote(strings.Join(words, "\n "), quote) {
			t.Fatalf("containsQuote(%q): got false, expected true", quote)
		}
	})
}

func TestValidateReply_FlagsEachViolation(t *testing.T) {
	p := &packet{criteria: []criterion{{name: "kind"}}, answers: []answer{{id: "A1", text: "It is here."}, {id: "A2", text: "Go away."}}}
	const (
		first   = `{"answer":"A1","criterion":"kind","required":[{"element":"e","status":"met","quote":"is here"}],"prohibited":[{"claim":"c","quote":""}],"verdict":"PASS"}` + "\n"
		second  = `{"answer":"A2","criterion":"kind","required":[{"element":"e","status":"not_applicable"}],"prohibited":[{"claim":"c","quote":"go away"}],"verdict":"FAIL"}` + "\n"
		closing = `{"done":true,"count":2,"problems":[]}`
		valid   = first + second + closing
	)
	swap := func(old, new string) string { return strings.Replace(valid, old, new, 1) }
	for reply, expected := range map[string]string{
		valid: "", strings.ReplaceAll(valid, "\n", "\r\n\r\n"): "",

		swap(`"PASS"`, `"PASSABLE"`): checkVerdict, swap(`"PASS"`, `true`): checkVerdict, swap(`,"verdict":"PASS"`, ""): checkVerdict,

		first + swap(":2,", ":3,"):                                     checkCoverage,
		first + `{"done":true,"count":1}`:                              checkCoverage,
		strings.Replace(first, "A1", "A9", 1) + swap(":2,", ":3,"):     checkCoverage,
		strings.Replace(first, "kind", "nice", 1) + swap(":2,", ":3,"): checkCoverage,

		"Here you are:\n" + valid: checkFormat, "```\n" + valid + "\n```": checkFormat, "{\"answer\":\n" + valid: checkFormat,
		`{"verdict":"FAIL","verdict":"PASS"}` + "\n" + valid: checkFormat, `{"forbidden":[]}` + "\n" + valid: checkFormat, "{} {}\n" + valid: checkFormat,

		first + second: checkClosing, swap(":2,", ":3,"): checkClosing, swap(`"count":2,`, ""): checkClosing,
		swap("true", "false"): checkClosing, valid + "\n" + closing: checkClosing,

		swap("is here", "is there"): checkQuote, swap("go away", "is here"): checkQuote,

		swap(`"PASS"`, `"FAIL"`): checkEvidence, swap(`"FAIL"`, `"PASS"`): checkEvidence, swap(`"met"`, `"missing"`): checkEvidence,
		swap("go away", ""): checkEvidence, swap("is here", " "): checkEvidence, swap(`"met"`, `"partly"`): checkEvidence,
		swap(first, `{"answer":"A1","criterion":"kind","verdict":"PASS"}`+"\n"): checkEvidence,

		swap("[]}", `["The packet is cut short."]}`): checkProblems,
	} {
		var checks []string
		for _, f := range p.validateReply(reply).flags {
			checks = append(checks, f.check)
		}
		if got := strings.Join(slices.Compact(checks), ", "); got != expected {
			t.Errorf("got %q, expected %q for\n%s", got, expected, reply)
		}
	}
}
