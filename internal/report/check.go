package report

import (
	"crypto/sha256"
	"embed"
	"fmt"
	"html"
	"io/fs"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"unicode"

	"evalsh/internal/display"
	"evalsh/internal/textfmt"
)

//go:embed assets
var assets embed.FS

// GetLayoutID identifies the release of evalshVersion, the report's assets and the architecture, which affects
// the last bits of floats. Builds with equal ids must write equal reports of a Study, so a change to the output of
// this package, chart or display requires a new release number.
func GetLayoutID(evalshVersion string) string {
	hash := sha256.New()
	names, _ := fs.Glob(assets, "assets/*") // the pattern is valid
	for _, name := range names {
		data, _ := assets.ReadFile(name) // nil for a directory
		hash.Write(data)
	}
	release, _, _ := strings.Cut(evalshVersion, "+")
	return fmt.Sprintf("%s-%s-%x", release, runtime.GOARCH, hash.Sum(nil)[:6])
}

// DescribeDifference returns the first difference between two versions of a report's file, or "" if there is none.
func DescribeDifference(stored, recomputed string) string {
	if stored == recomputed {
		return ""
	}
	offset := 0
	for offset < min(len(stored), len(recomputed)) && stored[offset] == recomputed[offset] {
		offset++
	}
	const contextBytes = 40
	start := max(offset-contextBytes, strings.LastIndexByte(stored[:offset], '\n')+1)
	getExcerpt := func(text string) string { return text[start:min(len(text), offset+contextBytes)] }
	return fmt.Sprintf("line %d: stored %q, recomputed %q", strings.Count(stored[:offset], "\n")+1, getExcerpt(stored), getExcerpt(recomputed))
}

// ContainsVerdict reports whether the Markdown or HTML document, in any layout, contains the letters and digits of
// the first line of the text that s published as its verdict. It returns true if there is no such text.
func (s *Study) ContainsVerdict(document string, isHTML bool) bool {
	index := slices.IndexFunc(s.Items, func(item Item) bool { return item.Name == display.Verdict })
	if index < 0 {
		return true
	}
	verdict, _, _ := strings.Cut(strings.TrimSpace(s.Items[index].Text), "\n")
	if isHTML {
		document = html.UnescapeString(regexp.MustCompile(`<[^>]*>`).ReplaceAllString(document, ""))
	}
	keepAlphanumeric := func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			return r
		}
		return -1
	}
	return strings.Contains(strings.Map(keepAlphanumeric, document), strings.Map(keepAlphanumeric, textfmt.EscapeControl(verdict)))
}
