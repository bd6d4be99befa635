package review

import (
	"regexp"
	"slices"
	"strings"
	"sync"

	"evalsh/internal/textfmt"
)

// marker is the placeholder for an identifier until its citation is removed. No answer contains it after
// textfmt.EscapeControl.
const marker = "\x00"

// getFileSystemPattern matches a path that starts with "/" and names a file, and not a route such as /settings/billing.
var getFileSystemPattern = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^/(?:home|Users|root|tmp|var|private|opt|srv|mnt|usr|workspaces?)/.+/|/(?:\.\w|skills/|plugins/)|\.[a-z]\w{0,4}$`)
})

// getMarkedCitationPattern matches a run of markers with the words and punctuation that only serve to cite them. Group 1
// is the start of the sentence, if the citation begins one, and group 2 is then the next letter.
var getMarkedCitationPattern = sync.OnceValue(func() *regexp.Regexp {
	const (
		quote      = "[`*\"“”]*"
		identifier = `(?:\b(?:the|this|our|my|your|its) )?` + quote + marker + quote + `(?:['’]s)?(?: (?:skill|standard|guidelines?|guidance|reference)\b(?:['’]s)?)?`
		leadIn     = `(?:\b(?:(?:as )?per|see(?: also)?|cf\.|according to|based on|following|using|by|from|in|under|via|with|source:) )?`
		list       = leadIn + identifier + `(?:(?:[,;:/]? ?|,? (?:and|or) )` + leadIn + identifier + `)*`
	)
	return regexp.MustCompile(`(?im)(^[ \t>#*-]*? ?|[.!?] +)` + list + `(?:\.\B|[,:;])? *(\pL?)| ?\(` + list + `\)| ?\[` + list + `\](?:\(` + list + `\))?|,? ?` + list)
})

// removeIdentifiers returns answer without control characters, names, file paths and the phrases that cite them. It
// leaves no marker, because the number of markers would reveal the arm. A path or the word "plugin" is retained if
// caseText contains it.
func (n namePatterns) removeIdentifiers(answer, caseText string) string {
	text := getCitationPattern().ReplaceAllStringFunc(textfmt.EscapeControl(answer), func(match string) string {
		prefix := getCitationPattern().FindStringSubmatch(match)[1]
		citation := match[len(prefix):]
		isRoute := strings.HasPrefix(citation, "/") && !getFileSystemPattern().MatchString(citation) && n.replaceNames(citation, "") == citation
		if isRoute || strings.Contains(caseText, citation) {
			return match
		}
		return prefix + marker
	})
	genericNames := compileNames([]string{"plug-in", "plug-ins"}).filterAbsent(caseText)
	text = slices.Concat(n, genericNames).replaceNames(text, marker)
	return strings.TrimSpace(removeMarkedCitations(text))
}

// removeMarkedCitations removes each match of getMarkedCitationPattern, and capitalizes a sentence that began with one.
func removeMarkedCitations(text string) string {
	var out strings.Builder
	offset := 0
	for _, span := range getMarkedCitationPattern().FindAllStringSubmatchIndex(text, -1) {
		out.WriteString(text[offset:span[0]])
		offset = span[1]
		if span[2] >= 0 {
			out.WriteString(text[span[2]:span[3]] + strings.ToUpper(text[span[4]:span[5]]))
		}
	}
	return out.String() + text[offset:]
}
