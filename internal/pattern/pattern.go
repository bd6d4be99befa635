// Package pattern compiles and matches regular expressions in Python or JavaScript syntax. Offsets are in bytes. A
// search that times out returns an error, and is never reported as a non-match.
package pattern

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"
	"unicode/utf8"

	"github.com/dlclark/regexp2/v2"
)

// Timeout is the maximum duration of the search for one match.
const Timeout = 2 * time.Second

// maxTimeouts is the number of timeouts after which the pattern, rather than one input, is considered the cause.
const maxTimeouts = 3

// ErrTooManyTimeouts marks a pattern that has timed out maxTimeouts times. A caller should stop using it.
var ErrTooManyTimeouts = errors.New("too many timeouts")

// maxStackSlots is the size limit of the backtracking stack. It lets a group such as (.|\n)* repeat over about 1 MB
// of text.
const maxStackSlots = 1 << 24

// Pattern is a compiled expression, safe for concurrent use.
type Pattern struct {
	source string
	regex  *regexp2.Regexp
	prefix string // a literal prefix of every match; empty if the pattern has a lookbehind

	timeoutCount atomic.Int32
}

func compilePattern(source, translated string, options regexp2.RegexOptions) (*Pattern, error) {
	re, err := regexp2.Compile(translated, options, regexp2.OptionMaintainCaptureOrder(), regexp2.OptionMaxBacktrackingStackSize(maxStackSlots))
	if err != nil {
		return nil, fmt.Errorf("bad pattern: %w", err)
	}
	re.MatchTimeout = Timeout
	return &Pattern{source: source, regex: re}, nil
}

// String returns the source of the pattern before translation.
func (p *Pattern) String() string { return p.source }

// CountGroups returns the number of capturing groups.
func (p *Pattern) CountGroups() int { return len(p.regex.GetGroupNumbers()) - 1 }

// GetGroupNames returns the name of each group, starting with group 0. An unnamed group has the name "".
func (p *Pattern) GetGroupNames() []string {
	names := p.regex.GetGroupNames()
	for i, name := range names {
		if name != "" && isDigit(name[0]) {
			names[i] = ""
		}
	}
	return names
}

// HasMatch reports whether the pattern occurs in text.
func (p *Pattern) HasMatch(text string) (bool, error) {
	found, err := p.regex.MatchString(text)
	return found, p.wrapSearchError(err)
}

// VisitMatches calls visit with each match in text, in order, until visit returns false.
func (p *Pattern) VisitMatches(text string, visit func(Match) bool) error {
	start := strings.Index(text, p.prefix)
	if start < 0 {
		return nil
	}
	// regexp2 searches runes. Text before the first occurrence of the prefix cannot match, so it is not decoded.
	buffer := runeBuffers.Get().(*[]rune)
	defer runeBuffers.Put(buffer)
	runes := (*buffer)[:0]
	for _, r := range text[start:] {
		runes = append(runes, r)
	}
	*buffer = runes
	cursor := offsetCursor{text: text, byteOffset: start}
	return p.wrapSearchError(p.regex.FindRunesMatches(runes, 0, func(found regexp2.MatchView) bool {
		m := Match{text, slices.Repeat([][2]int{{-1, -1}}, found.GroupCount())}
		for group := range m.spans {
			if index, length, ok := found.GroupRange(group); ok {
				m.spans[group] = [2]int{cursor.getByteOffset(index), cursor.getByteOffset(index + length)}
			}
		}
		return visit(m)
	}))
}

var runeBuffers = sync.Pool{New: func() any { return new([]rune) }}

// An offsetCursor converts rune indexes in text to byte offsets, by scanning from the previous index.
type offsetCursor struct {
	text                  string
	byteOffset, runeIndex int
}

func (c *offsetCursor) getByteOffset(index int) int {
	for ; c.runeIndex < index; c.runeIndex++ {
		_, size := utf8.DecodeRuneInString(c.text[c.byteOffset:])
		c.byteOffset += size
	}
	for ; c.runeIndex > index; c.runeIndex-- {
		_, size := utf8.DecodeLastRuneInString(c.text[:c.byteOffset])
		c.byteOffset -= size
	}
	return c.byteOffset
}

// FindAllMatches returns the first limit matches, or all of them if limit is 0.
func (p *Pattern) FindAllMatches(text string, limit int) ([]Match, error) {
	var matches []Match
	err := p.VisitMatches(text, func(m Match) bool {
		matches = append(matches, m)
		return len(matches) != limit
	})
	return matches, err
}

// wrapSearchError adds the pattern's source to err, and counts err if it is a timeout. It returns nil if err is nil.
func (p *Pattern) wrapSearchError(err error) error {
	switch {
	case err == nil:
		return nil
	case errors.Is(err, regexp2.ErrMatchTimeout):
		p.timeoutCount.Add(1)
		return cmp.Or(p.CheckTimeouts(), p.newTimeoutError())
	}
	return fmt.Errorf("pattern %#q: %w", p.source, err)
}

// CheckTimeouts returns an error that wraps ErrTooManyTimeouts once maxTimeouts searches have timed out.
func (p *Pattern) CheckTimeouts() error {
	if p.timeoutCount.Load() < maxTimeouts {
		return nil
	}
	return fmt.Errorf("%w: %w", ErrTooManyTimeouts, p.newTimeoutError())
}

func (p *Pattern) newTimeoutError() error {
	return fmt.Errorf("pattern %#q timed out after %v; avoid nested repeats such as (a+)+", p.source, Timeout)
}

// A Match is one occurrence of a pattern. Group 0 is the entire match.
type Match struct {
	text  string
	spans [][2]int
}

// GetSpan returns the byte offsets of group, or -1 and -1 if group did not participate in the match.
func (m Match) GetSpan(group int) (start, end int) { return m.spans[group][0], m.spans[group][1] }

// GetGroup returns the text of group, and whether group participated in the match.
func (m Match) GetGroup(group int) (string, bool) {
	start, end := m.GetSpan(group)
	if start < 0 {
		return "", false
	}
	return m.text[start:end], true
}

func isDigit(c byte) bool { return '0' <= c && c <= '9' }
