package suite

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"

	"evalsh/internal/table"
)

func TestReadSuite_FindsFrontMatterInAnyEncoding(t *testing.T) {
	utf16 := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM)
	for name, save := range map[string]func(string) string{
		"CR":            func(text string) string { return strings.ReplaceAll(text, "\n", "\r") },
		"CRLF":          func(text string) string { return strings.ReplaceAll(text, "\n", "\r\n") },
		"UTF-16":        func(text string) string { return mustSucceed(utf16.NewEncoder().String(text)) },
		"leading blank": func(text string) string { return "\n \n" + text },
	} {
		t.Run(name, func(t *testing.T) {
			cases, caseErrors := readTestSuite(t, map[string]string{"prompt.md": save("---\nruns: 5\n---\nOne\nTwo\n"), "graders/a.md": save(regexGrader)})
			if len(caseErrors) > 0 {
				t.Fatal(caseErrors)
			}
			got := table.FormatValue(mustSucceed(mustSucceed(cases.SelectColumns("prompt", "runs")).GetRow(0)))
			if diff := cmp.Diff(`{"prompt": "One\nTwo", "runs": 5}`, got); diff != "" {
				t.Errorf("result (-expected +actual):\n%s", diff)
			}
		})
	}
}

func TestReadSuite_RejectsGraderFileThatWouldBeSkipped(t *testing.T) {
	for text, expected := range map[string]string{
		"":                             "graders/b.md: got an empty file",
		"\uFEFF \r\n":                  "graders/b.md: got an empty file",
		"type: regex\npattern: b\n---": "graders/b.md: got a grader type outside front matter",
		"# Tone\n" + regexGrader:       "graders/b.md: got a grader type outside front matter",
		"---\ntype: llm\n---\ncaf\xe9": "not valid UTF-8",
	} {
		t.Run(text, func(t *testing.T) {
			_, caseErrors := readTestSuite(t, map[string]string{"prompt.md": "Hi", "graders/a.md": regexGrader, "graders/b.md": text})
			if got := fmt.Sprint(errors.Join(caseErrors...)); !strings.Contains(got, expected) {
				t.Errorf("got %s, expected %s", got, expected)
			}
		})
	}
}
