package repl

import (
	"bufio"
	"errors"
	"io"
	"regexp"
	"slices"
	"strings"

	"go.starlark.net/syntax"

	"evalsh/internal/interp"
)

// A lineReader reads lines from a terminal or a pipe.
type lineReader interface {
	// readLine returns the next line without its terminator. entry is the text of the entry so far. The error is io.EOF
	// at the end of input, and errEntryAborted after Ctrl-C.
	readLine(entry string) (string, error)
	// hasBufferedInput reports whether more input is available without blocking, as during a paste.
	hasBufferedInput() bool
	// discardInput drops the buffered input.
	discardInput()
}

var errEntryAborted = errors.New("entry aborted")

// An entryReader groups lines into entries, at the boundaries of top-level statements.
type entryReader struct {
	lines     lineReader
	lookahead []string // at most one line, which ended a block and starts the next entry
}

// readEntry returns the next entry, or io.EOF at the end of input.
func (r *entryReader) readEntry() (string, error) {
	var entry string
	for inBlock := false; ; {
		line, err := r.readLine(entry)
		isBlank := strings.TrimSpace(line) == ""
		switch {
		case errors.Is(err, errEntryAborted):
			entry, inBlock = "", false
			continue
		case err != nil && entry == "":
			return "", err
		case err != nil, inBlock && isBlank && !r.lines.hasBufferedInput():
			return entry, nil //nolint:nilerr // the next call returns the error, after this entry has executed
		case inBlock && !isBlank && !continuesBlock(line):
			r.lookahead = []string{line}
			return entry, nil
		case isBlank && entry == "":
			continue
		}
		entry += line + "\n"
		var isIncomplete bool
		isIncomplete, inBlock = classifyEntry(entry)
		if !isIncomplete && !inBlock {
			return entry, nil
		}
	}
}

func (r *entryReader) readLine(entry string) (line string, err error) {
	if len(r.lookahead) > 0 {
		line = r.lookahead[0]
		r.lookahead = nil
		return line, nil
	}
	return r.lines.readLine(entry)
}

// discardInput drops the remainder of an interrupted paste, which could otherwise make paid calls.
func (r *entryReader) discardInput() {
	r.lookahead = nil
	r.lines.discardInput()
}

func continuesBlock(line string) bool {
	return regexp.MustCompile(`^(\s|#|else\b|elif\b)`).MatchString(line)
}

// classifyEntry reports whether entry requires more lines, as after an unclosed bracket, and whether it is a block,
// which accepts more lines.
func classifyEntry(entry string) (isIncomplete, inBlock bool) {
	file, err := interp.Dialect.Parse("", entry, 0)
	if err != nil {
		var e syntax.Error
		if errors.As(err, &e) && (int(e.Pos.Line) > strings.Count(entry, "\n") || e.Msg == "unexpected EOF in string") {
			return true, false
		}
		// The remaining lines of a block with a syntax error must not execute as separate entries.
		return false, regexp.MustCompile(`^(def|for|if|while)\b`).MatchString(entry)
	}
	if len(file.Stmts) > 0 {
		switch file.Stmts[0].(type) {
		case *syntax.DefStmt, *syntax.ForStmt, *syntax.IfStmt, *syntax.WhileStmt:
			return false, true
		}
	}
	return false, false
}

func isExitCommand(entry string) bool {
	return slices.Contains([]string{"exit", "exit()", "quit", "quit()"}, strings.TrimSpace(entry))
}

// A pipeReader is a lineReader for non-interactive input.
type pipeReader struct{ *bufio.Reader }

func newPipeReader(r io.Reader) pipeReader { return pipeReader{bufio.NewReader(r)} }

func (p pipeReader) hasBufferedInput() bool { return true }

func (p pipeReader) discardInput() {} // an interrupt terminates piped input

func (p pipeReader) readLine(string) (string, error) {
	line, err := p.ReadString('\n')
	if line != "" {
		err = nil
	}
	return strings.TrimRight(line, "\r\n"), err
}
