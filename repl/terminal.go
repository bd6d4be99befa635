package repl

import (
	"errors"
	"fmt"
	"io"
	"os"
	"reflect"
	"regexp"
	"strings"
	"time"

	"github.com/peterh/liner"
	"golang.org/x/term"

	"evalsh/builtins"
)

// A terminal is a lineReader with line editing, completion and history.
type terminal struct {
	session *builtins.Session
	history historyFile
	editor  *liner.State
	entry   string // the lines before the one being edited
}

func isTerminal(stdin *os.File, stdout io.Writer) bool {
	file, ok := stdout.(*os.File)
	return ok && term.IsTerminal(int(stdin.Fd())) && term.IsTerminal(int(file.Fd()))
}

func newTerminal(session *builtins.Session) *terminal {
	t := &terminal{session: session, history: openHistory()}
	t.openEditor()
	return t
}

func (t *terminal) openEditor() {
	t.editor = liner.NewLiner()
	t.editor.SetCtrlCAborts(true)
	t.editor.SetMultiLineMode(true)
	t.editor.SetTabCompletionStyle(liner.TabPrints)
	t.editor.SetWordCompleter(t.handleTab)
	t.history.loadLines(t.editor)
}

func (t *terminal) closeEditor() { t.editor.Close() }

// discardInput replaces the editor, because liner has no API to drop its buffered input.
func (t *terminal) discardInput() {
	t.closeEditor()
	t.openEditor()
}

// handleTab is the liner.WordCompleter. It indents at the start of a line, and otherwise completes the word before
// cursor. A pasted tab is inserted literally unless it follows a name, which indicates type-ahead.
func (t *terminal) handleTab(line string, cursor int) (head string, completions []string, tail string) {
	before, after := string([]rune(line)[:cursor]), string([]rune(line)[cursor:])
	quote, _ := findOpenDelimiters(t.entry + before)
	isLineStart := strings.TrimSpace(before) == ""
	switch {
	case isLineStart && quote < 0:
		return before, []string{"    "}, after
	case isLineStart, (quote >= 0 || !regexp.MustCompile(`[\w.]$`).MatchString(before)) && t.isPasting():
		return before, []string{"\t"}, after
	}
	head, completions = completeLine(t.entry+before, t.session.GetGlobals(), t.session.Run.Files)
	if len(head) < len(t.entry) { // in a string that began on an earlier line
		return before, nil, after
	}
	return head[len(t.entry):], completions, after
}

func (t *terminal) readLine(entry string) (string, error) {
	prompt := ">>> "
	t.entry = entry
	if entry != "" {
		prompt = "... "
	}
	line, err := t.editor.Prompt(prompt)
	switch {
	case errors.Is(err, liner.ErrPromptAborted):
		return "", errEntryAborted
	case errors.Is(err, io.EOF):
		fmt.Fprintln(t.session.Run.Options.Stdout)
	}
	t.history.appendLine(t.editor, line)
	return line, err
}

// hasBufferedInput inspects liner's unexported read buffer by reflection, because liner has no API that distinguishes
// a pasted blank line from a typed one.
func (t *terminal) hasBufferedInput() bool {
	buffer := reflect.ValueOf(t.editor).Elem().FieldByName("r")
	return buffer.IsValid() && buffer.Elem().FieldByName("r").Int() < buffer.Elem().FieldByName("w").Int()
}

// isPasting reports whether liner's unexported key channel has unread keys, which distinguishes a pasted tab from a
// typed one.
func (t *terminal) isPasting() bool {
	keys := reflect.ValueOf(t.editor).Elem().FieldByName("next")
	if keys.IsValid() && keys.Len() == 0 {
		time.Sleep(5 * time.Millisecond) // liner reads keys on another goroutine
	}
	return keys.IsValid() && keys.Len() > 0
}

// askConfirmation prints question and reports whether the user answers yes. It uses a separate editor, so that the
// next line of a paste is not read as the answer.
func (t *terminal) askConfirmation(question string) bool {
	fmt.Fprintln(t.session.Run.Options.Stdout, question)
	editor := liner.NewLiner()
	defer editor.Close()
	editor.SetCtrlCAborts(true)
	answer, err := editor.Prompt("[y/N] ")
	answer = strings.ToLower(strings.TrimSpace(answer))
	return err == nil && (answer == "y" || answer == "yes")
}
