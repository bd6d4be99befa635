package repl

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"

	"github.com/peterh/liner"
)

// maxHistoryLineBytes is the maximum length of a stored line. liner stops reading a history file at a line of 4,096
// bytes.
const maxHistoryLineBytes = 4000

// A historyFile is the path of the input history. Each line is appended immediately, so that a killed process or a
// concurrent REPL loses none. I/O errors are ignored, because the REPL works without a history.
type historyFile string

func openHistory() historyFile {
	dir, err := os.UserCacheDir()
	if err != nil || os.MkdirAll(filepath.Join(dir, "evalsh"), 0o700) != nil {
		return ""
	}
	return historyFile(filepath.Join(dir, "evalsh", "history"))
}

// loadLines reads the file into editor. If the file has over twice liner.HistoryLimit lines, it is truncated to the
// most recent ones.
func (h historyFile) loadLines(editor *liner.State) {
	lines, _ := os.ReadFile(string(h))
	if n, _ := editor.ReadHistory(bytes.NewReader(lines)); n > 2*liner.HistoryLimit {
		var recentLines bytes.Buffer
		_, _ = editor.WriteHistory(&recentLines)
		_ = os.WriteFile(string(h), recentLines.Bytes(), 0o600)
	}
}

func (h historyFile) appendLine(editor *liner.State, line string) {
	if strings.TrimSpace(line) == "" || len(line) > maxHistoryLineBytes {
		return
	}
	editor.AppendHistory(line)
	if file, err := os.OpenFile(string(h), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600); err == nil {
		_, _ = file.WriteString(line + "\n")
		file.Close()
	}
}
