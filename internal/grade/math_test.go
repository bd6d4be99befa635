package grade

import (
	"encoding/json"
	"os"
	"strings"
	"testing"

	"evalsh/internal/sharedtest"
	"evalsh/internal/table"
)

func loadMathPairs(t testing.TB, name string) (rows []table.Dict, labels []bool) {
	for line := range strings.Lines(string(mustSucceed(os.ReadFile(sharedtest.GetPath(t, "real/math/"+name))))) {
		var pair struct {
			Target, Output string
			Equal          bool
		}
		if err := json.Unmarshal([]byte(line), &pair); err != nil {
			t.Fatal(err)
		}
		rows = append(rows, newDict("target", pair.Target, "output", pair.Output))
		labels = append(labels, pair.Equal)
	}
	return rows, labels
}

func TestMatchMath_AgreesWithPublicLabels(t *testing.T) {
	for name, minAgreement := range map[string]float64{"pairs.jsonl": 0.95, "qwen_answers.jsonl": 0.99} {
		t.Run(name, func(t *testing.T) {
			rows, labels := loadMathPairs(t, name)
			agreementCount := 0
			for i, row := range gradeRows(t, NewMathGrader(Target{Column: "target"}, Tolerance{}), rows...) {
				if (getCell(row, "score") == 1.0) == labels[i] {
					agreementCount++
				} else {
					t.Logf("row %d: expected %v for target %.80q, extracted %q: %v", i, labels[i], getCell(row, "target"), getCell(row, "extracted"), getCell(row, "reason"))
				}
			}
			t.Logf("%d of %d agree", agreementCount, len(rows))
			if float64(agreementCount) < minAgreement*float64(len(rows)) {
				t.Errorf("agreement: got %d of %d, expected at least %v", agreementCount, len(rows), minAgreement)
			}
		})
	}
}

// gradeMath returns "pass", "fail", "unextracted" or "ungraded".
func gradeMath(t *testing.T, tolerance Tolerance, cells ...any) string {
	row := gradeRows(t, NewMathGrader(Target{Column: "target"}, tolerance), newDict(cells...))[0]
	switch {
	case getCell(row, "score") == nil:
		return "ungraded"
	case getCell(row, "unextracted") == true:
		return "unextracted"
	case getCell(row, "score") == 1.0:
		return "pass"
	}
	return "fail"
}

func TestMatchMath_ComparesBoxedAnswersByValue(t *testing.T) {
	for line := range strings.Lines(string(mustSucceed(os.ReadFile("testdata/math_pairs.txt")))) {
		if line[0] == '#' {
			continue
		}
		line = strings.TrimSpace(line)
		target, answer, isEqual := strings.Cut(line, " == ")
		if !isEqual {
			target, answer, _ = strings.Cut(line, " =/= ")
		}
		outcome := gradeMath(t, Tolerance{}, "target", target, "output", `So we get $\boxed{`+answer+`}$.`)
		if (outcome == "pass") != isEqual || outcome == "ungraded" {
			t.Errorf("%s: got %s, expected a graded outcome with pass = %v", line, outcome, isEqual)
		}
	}
}

func TestMatchMath_ExtractsStatedAnswer(t *testing.T) {
	for _, test := range []struct{ target, output, expected string }{
		{`\sqrt{2}/2`, "The answer is sqrt(2)/2.", "pass"},
		{`\sqrt{2}`, "**Answer:** **√2**", "pass"},
		{`\sqrt{2}`, "<answer>\\sqrt 2</answer>", "pass"},
		{`\sqrt{2}`, "So the side is $\\sqrt{2}$ when $n = 4$. Let me know if you need 1 more.", "pass"},
		{`2x`, "Therefore the derivative is:\n\\[\n2x\n\\]\nI hope this helps.", "pass"},
		{`2x`, "Thus $2x$ is the answer.", "pass"},
		{`3`, "We subtract 2.\nTherefore, x = 3.", "pass"},
		{`3`, "Hence she buys 3 apples.", "pass"},
		{`1,2`, "The roots are $x = 1$ and $x = 2$.", "pass"},
		{`1,2`, `So $x = \boxed{2}$ or $x = \boxed{1}$.`, "pass"},
		{`5`, `We get \boxed{5}. The answer is unique.`, "pass"},
		{`5`, `We get \boxed{4}. Wait, it is 5.`, "pass"},
		{`5`, `<think>\boxed{5}</think> \boxed{6}`, "fail"},
		{`5`, `\boxed{4} or \boxed{5}`, "fail"},
		{`1/2`, `\boxed{\frac12} or \boxed{0.5}`, "pass"},
		{`5`, "The answer is 5 or 6.", "fail"},
		{`5`, "The answer is $5 + x$.", "fail"},
		{`5`, "The answer is 5 + sqrt(2), as shown.", "fail"},
		{`5`, "The answer is not $5$.", "unextracted"},
		{`5`, "I cannot tell.", "unextracted"},
		{`5`, `\boxed{5 + \unknown{2}}`, "unextracted"},
		{`5`, `\boxed{9^{9^{9^9}}}`, "unextracted"},
		{`\unknown{5}`, `\boxed{5}`, "ungraded"},
		{`Add them to get $\boxed{5}$.`, "5", "pass"},
	} {
		t.Run(test.output, func(t *testing.T) {
			if outcome := gradeMath(t, Tolerance{}, "target", test.target, "output", test.output); outcome != test.expected {
				t.Errorf("target %s: got %s, expected %s", test.target, outcome, test.expected)
			}
		})
	}
}

func TestMatchMath_IgnoresWorkingOfTruncatedOutput(t *testing.T) {
	if outcome := gradeMath(t, Tolerance{}, "target", "5", "output", "The first term is $5$", "stop_reason", "length"); outcome != "unextracted" {
		t.Errorf("got %s, expected unextracted", outcome)
	}
}

func TestMatchMath_AppliesTolerance(t *testing.T) {
	for tolerance, expected := range map[Tolerance]string{
		{}: "fail", {AbsoluteError: 0.002}: "pass", {AbsoluteError: 0.001}: "fail", {RelativeError: 0.001}: "pass", {RelativeError: 0.0001}: "fail",
	} {
		if outcome := gradeMath(t, tolerance, "target", `\pi`, "output", "3.14"); outcome != expected {
			t.Errorf("%+v: got %s, expected %s", tolerance, outcome, expected)
		}
	}
}

func BenchmarkMatchMath(b *testing.B) {
	for _, name := range []string{"pairs.jsonl", "qwen_answers.jsonl"} {
		b.Run(name, func(b *testing.B) {
			rows, _ := loadMathPairs(b, name)
			for b.Loop() {
				gradeRows(b, NewMathGrader(Target{Column: "target"}, Tolerance{}), rows...)
			}
		})
	}
}

func TestMatchMath_IgnoresUnfinishedAnswerUnderAnyTruncationReason(t *testing.T) {
	for _, stopReason := range []string{"length", "max_tokens", "MAX_TOKENS", "max_output_tokens"} {
		for _, output := range []string{`so \boxed{5`, "The first term is $5$"} {
			if outcome := gradeMath(t, Tolerance{}, "target", "5", "output", output, "stop_reason", stopReason); outcome != "unextracted" {
				t.Errorf("%q with stop_reason %q: got %s, expected unextracted", output, stopReason, outcome)
			}
		}
	}
}
