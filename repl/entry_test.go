package repl

import (
	"io"
	"testing"

	"github.com/google/go-cmp/cmp"
)

// A fakeTerminal is a lineReader that returns lines as if they were typed. The line "^C" represents Ctrl-C.
type fakeTerminal struct{ lines []string }

func (f *fakeTerminal) hasBufferedInput() bool { return false }
func (f *fakeTerminal) discardInput()          { f.lines = nil }

func (f *fakeTerminal) readLine(string) (string, error) {
	if len(f.lines) == 0 {
		return "", io.EOF
	}
	line := f.lines[0]
	f.lines = f.lines[1:]
	if line == "^C" {
		return "", errEntryAborted
	}
	return line, nil
}

func TestReadEntry_GroupsTypedLines(t *testing.T) {
	for name, testCase := range map[string]struct{ lines, expected []string }{
		"blank line ends block":  {[]string{"if x:", " a", "", " b"}, []string{"if x:\n a\n", " b\n"}},
		"blank line in brackets": {[]string{"[", "", "]"}, []string{"[\n\n]\n"}},
		"interrupt drops entry":  {[]string{"if x:", " a", "^C", "b"}, []string{"b\n"}},
	} {
		t.Run(name, func(t *testing.T) {
			reader := entryReader{lines: &fakeTerminal{testCase.lines}}
			var entries []string
			for {
				entry, err := reader.readEntry()
				if err != nil {
					break
				}
				entries = append(entries, entry)
			}
			if diff := cmp.Diff(testCase.expected, entries); diff != "" {
				t.Errorf("entries (-expected +got):\n%s", diff)
			}
		})
	}
}

func TestDiscardInput_DropsLookaheadLine(t *testing.T) {
	reader := entryReader{lines: &fakeTerminal{[]string{"if x:", " a", "run_arms()", "b"}}}
	if _, err := reader.readEntry(); err != nil {
		t.Fatal(err)
	}
	reader.discardInput()
	if entry, err := reader.readEntry(); err == nil {
		t.Errorf("got entry %q, expected io.EOF", entry)
	}
}
