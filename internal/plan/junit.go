package plan

import (
	"encoding/xml"
	"errors"
	"path/filepath"
	"strings"

	"evalsh/internal/dispatch"
	"evalsh/internal/estimate"
	"evalsh/internal/textfmt"
	"evalsh/internal/vfs"
)

type junitSuite struct {
	Name         string      `xml:"name,attr"`
	TestCount    int         `xml:"tests,attr"`
	FailureCount int         `xml:"failures,attr"`
	ErrorCount   int         `xml:"errors,attr"`
	SkippedCount int         `xml:"skipped,attr"`
	Cases        []junitCase `xml:"testcase"`
}

type junitCase struct {
	Name      string        `xml:"name,attr"`
	ClassName string        `xml:"classname,attr"`
	Skipped   *junitMessage `xml:"skipped"`
	Error     *junitMessage `xml:"error"`
	Failure   *junitMessage `xml:"failure"`
	Output    string        `xml:"system-out,omitempty"`
}

type junitMessage struct {
	FirstLine string `xml:"message,attr"`
	Type      string `xml:"type,attr,omitempty"`
	Text      string `xml:",chardata"`
}

func newJUnitMessage(messageType, text string) *junitMessage {
	text = textfmt.EscapeControl(text)
	firstLine, _, _ := strings.Cut(text, "\n")
	return &junitMessage{FirstLine: firstLine, Type: messageType, Text: text}
}

// WriteJUnit writes a JUnit XML report to path, with one test case for the outcome of the plan planFile and one for
// each verdict of check_regression. r is nil if the plan was rejected before it ran.
func WriteJUnit(path, planFile string, r *Run, outcome error) error {
	suite := junitSuite{Name: strings.TrimSuffix(filepath.Base(planFile), ".star")}
	results := &Results{}
	if r != nil {
		suite.Name = r.env.getPlanName()
		results = r.Results
	}
	planCase := junitCase{Name: "plan", ClassName: suite.Name}
	switch status, reason := results.classifyOutcome(outcome); {
	case errors.Is(outcome, dispatch.ErrDone):
		planCase.Skipped = newJUnitMessage("", "a dry run or a shard has no results")
		suite.SkippedCount++
	case outcome != nil:
		planCase.Error = newJUnitMessage(string(status), outcome.Error())
		suite.ErrorCount++
	case reason != "":
		planCase.Skipped = newJUnitMessage("", "waiting for "+reason)
		suite.SkippedCount++
	}
	suite.Cases = []junitCase{planCase}
	for _, gate := range results.gates {
		gateCase := junitCase{Name: textfmt.EscapeControl(gate.formatName()), ClassName: suite.Name, Output: textfmt.EscapeControl(gate.summary)}
		if gate.verdict != estimate.VerdictPass {
			gateCase.Failure = newJUnitMessage(gate.verdict, gate.summary)
			suite.FailureCount++
		}
		suite.Cases = append(suite.Cases, gateCase)
	}
	suite.TestCount = len(suite.Cases)
	text, err := xml.MarshalIndent(struct {
		XMLName xml.Name   `xml:"testsuites"`
		Suite   junitSuite `xml:"testsuite"`
	}{Suite: suite}, "", "  ")
	if err != nil {
		return err
	}
	return vfs.New(".").WriteFile(path, []byte(xml.Header+string(text)+"\n"))
}
