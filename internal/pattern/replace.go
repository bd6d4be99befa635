package pattern

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// ReplaceAllMatches returns text with its first limit matches, or all if limit is 0, replaced.
func (p *Pattern) ReplaceAllMatches(text string, limit int, replacement func(Match) (string, error)) (string, error) {
	matches, err := p.FindAllMatches(text, limit)
	if err != nil {
		return "", err
	}
	var out strings.Builder
	offset := 0
	for _, m := range matches {
		replacementText, err := replacement(m)
		if err != nil {
			return "", err
		}
		start, end := m.GetSpan(0)
		out.WriteString(text[offset:start])
		out.WriteString(replacementText)
		offset = end
	}
	return out.String() + text[offset:], nil
}

// SplitText returns the substrings of text between the first limit matches, or all matches if limit is 0, interleaved
// with the groups of each match. A group that did not participate is nil.
func (p *Pattern) SplitText(text string, limit int) ([]any, error) {
	matches, err := p.FindAllMatches(text, limit)
	var pieces []any
	offset := 0
	for _, m := range matches {
		start, end := m.GetSpan(0)
		pieces = append(pieces, text[offset:start])
		pieces = append(pieces, m.GetGroups(nil)...)
		offset = end
	}
	return append(pieces, text[offset:]), err
}

// GetGroups returns the text of each group, starting with group 1, or defaultValue for a group that did not
// participate.
func (m Match) GetGroups(defaultValue any) []any {
	groups := make([]any, len(m.spans)-1)
	for i := range groups {
		groups[i] = defaultValue
		if text, ok := m.GetGroup(i + 1); ok {
			groups[i] = text
		}
	}
	return groups
}

// GetGroupIndex returns the index of group, which is a group name or a decimal index.
func (p *Pattern) GetGroupIndex(group string) (int, error) {
	index, err := strconv.Atoi(group)
	if err != nil {
		index = slices.Index(p.GetGroupNames(), group)
	}
	if group == "" || index < 0 || index > p.CountGroups() {
		return 0, fmt.Errorf("pattern %#q has no group %s", p.source, group)
	}
	return index, nil
}

// ParseReplacement parses template as re.sub does, and returns a function that expands it for a match. \1, \g<1> and
// \g<name> refer to groups.
func (p *Pattern) ParseReplacement(template string) (func(Match) (string, error), error) {
	literals := []string{""}
	var groups []int
	for template != "" {
		literal, group, n, err := parseTemplateToken(template)
		if err != nil {
			return nil, err
		}
		literals[len(groups)] += literal
		if group != "" {
			index, err := p.GetGroupIndex(group)
			if err != nil {
				return nil, err
			}
			literals = append(literals, "")
			groups = append(groups, index)
		}
		template = template[n:]
	}
	return func(m Match) (string, error) {
		out := literals[0]
		for i, group := range groups {
			text, _ := m.GetGroup(group)
			out += text + literals[i+1]
		}
		return out, nil
	}, nil
}

// parseTemplateToken parses the literal text or group reference at the start of s, and returns its length in bytes.
func parseTemplateToken(s string) (literal, group string, length int, err error) {
	if prefix, _, _ := strings.Cut(s, `\`); prefix != "" {
		return prefix, "", len(prefix), nil
	}
	if len(s) == 1 {
		return "", "", 0, fmt.Errorf(`the replacement ends in a backslash; write \\ for one`)
	}
	c := s[1]
	end := strings.IndexByte(s, '>')
	switch {
	case strings.HasPrefix(s, `\g<`) && end > 3:
		return "", s[3:end], end + 1, nil
	case c == '0':
		return "\x00", "", 2, nil
	case isDigit(c) && len(s) > 2 && isDigit(s[2]):
		return "", s[1:3], 3, nil
	case isDigit(c):
		return "", s[1:2], 2, nil
	case strings.IndexByte(`abfnrtv\`, c) >= 0:
		r, _, _, err := strconv.UnquoteChar(s, 0)
		return string(r), "", 2, err
	case 'a' <= c|0x20 && c|0x20 <= 'z':
		return "", "", 0, fmt.Errorf(`bad escape %s in the replacement; write \\ for a backslash`, s[:2])
	}
	return s[:2], "", 2, nil
}
