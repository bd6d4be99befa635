package chart

import (
	"regexp"
	"slices"
	"strings"

	"evalsh/internal/textfmt"
)

// newPrefixTrimmer returns a function that replaces a common prefix of names with "…": the shortest prefix after
// which every name fits. Truncating each name separately could remove the part that distinguishes them, such as
// "360M" and "1.7B".
func newPrefixTrimmer(names []string, fits func(string) bool) func(string) string {
	separators, prefix := "/", ""
	if slices.Min(names) != slices.Max(names) {
		separators = "/-_ "
	}
	trim := func(name string) string {
		if prefix == "" {
			return name
		}
		return "…" + strings.TrimPrefix(name, prefix)
	}
	for slices.ContainsFunc(names, func(name string) bool { return !fits(trim(name)) }) {
		end := len(prefix) + strings.IndexAny(names[0][len(prefix):], separators) + 1
		longerPrefix := names[0][:end]
		if longerPrefix == prefix || slices.ContainsFunc(names, func(name string) bool { return name == longerPrefix || !strings.HasPrefix(name, longerPrefix) }) {
			break
		}
		prefix = longerPrefix
	}
	return trim
}

// newPrefixTrimmer returns a prefix trimmer that fits names to p.maxWidth.
func (p textStyle) newPrefixTrimmer(names []string) func(string) string {
	return newPrefixTrimmer(names, func(name string) bool { return p.measureText(textfmt.TruncateLine(name, maxLabelWidth)) <= p.maxWidth })
}

// wrapName splits name after separators into at most three lines of p.maxWidth. The last line may be longer.
func (p textStyle) wrapName(name string) []string {
	const maxLines = 3
	lines := []string{""}
	for _, part := range namePart.FindAllString(textfmt.TruncateLine(name, maxLabelWidth), -1) {
		if last := lines[len(lines)-1]; last != "" && len(lines) < maxLines && p.measureText(last+part) > p.maxWidth {
			lines = append(lines, "")
		}
		lines[len(lines)-1] += part
	}
	return lines
}

var namePart = regexp.MustCompile(`[^-/_ ]+[-/_ ]*|[-/_ ]+`)

// drawPanelHeading draws names[i] as a panel's heading, between left and right.
func (surface *canvas) drawPanelHeading(names []string, i int, left, right float64) {
	p := textStyle{isBold: true, maxWidth: right - left}
	surface.drawText(left, surface.y+8, p.newPrefixTrimmer(names)(names[i]), p)
}
