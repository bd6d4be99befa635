package textfmt

import (
	"regexp"
	"strings"
)

// QuoteShellWord returns word as one argument of a POSIX shell.
func QuoteShellWord(word string) string {
	if regexp.MustCompile(`^[\w@%+=:,./-]+$`).MatchString(word) {
		return word
	}
	return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
}
