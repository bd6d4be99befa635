package pattern

import (
	"fmt"
	"strings"
	"testing"

	"pgregory.net/rapid"

	_ "evalsh/internal/seeded"
)

// substitutions lists pattern, template, text and the result of re.sub(pattern, template, text) in Python 3.
var substitutions = [][4]string{
	{`(?P<a>\w)(\w)(?P=a)`, `\2\g<a>`, "abab éxé", "bab xé"},
	{`\d+\Z`, `#`, "1 2\n", "1 2\n"},
	{`\d+$`, `#`, "1 2\n", "1 #\n"},
	{`a{,2}b`, `#`, "aaab", "a#"},
	{`x*`, `-`, "abxd", "-a-b--d-"},
	{`[a-c-[x]]`, `#`, "b] x] b", "# # b"},
	{`[]\_]|\é|\U0001F600|\<1>`, `#`, "]_é😀<1>", "#####"},
	{`[^]a]`, `#`, "]ab", "]a#"},
	{`(a)|b`, `[\1]\n\\\.`, "ab", "[a]\n\\\\.[]\n\\\\."},
	{`(?i)(?<=É)\s\b`, `\g<0>\g<0>`, "é\u00a0x", "é\u00a0\u00a0x"},
	{`éa\b|éb`, `#`, "xéab éa ébéb", "xéab # ##"},
	{`a(?<=ba)`, `#`, "a ba", "a b#"},
	{`^a`, `#`, "ba", "ba"},
	{`[(?P<]`, `#`, "P<n", "##n"},
}

func TestReplaceAll_MatchesPython(t *testing.T) {
	for _, s := range substitutions {
		p, err := CompilePython(s[0], 0, AnchorNone)
		if err != nil {
			t.Fatal(err)
		}
		replacement, err := p.ParseReplacement(s[1])
		if err != nil {
			t.Fatal(err)
		}
		if got, err := p.ReplaceAllMatches(s[2], 0, replacement); got != s[3] || err != nil {
			t.Errorf("%s on %q returned %q, %v; expected %q", s[0], s[2], got, err, s[3])
		}
	}
}

func TestCompilePython_AppliesAnchor(t *testing.T) {
	for _, c := range []struct {
		source   string
		flags    Flags
		anchor   Anchor
		text     string
		expected bool
	}{
		{"a|ab", 0, AnchorFullMatch, "ab", true}, {"a", 0, AnchorFullMatch, "a\n", false}, {"b", FlagMultiline, AnchorStart, "a\nb", false},
		{"a # note", FlagVerbose, AnchorFullMatch, "a", true}, {"(?x) a # note", 0, AnchorFullMatch, "a", true}, {"a.B", FlagDotAll | FlagIgnoreCase, AnchorStart, "a\nbc", true},
	} {
		p, err := CompilePython(c.source, c.flags, c.anchor)
		if err != nil {
			t.Fatal(err)
		}
		if got, _ := p.HasMatch(c.text); got != c.expected {
			t.Errorf("HasMatch for %+v returned %v, expected %v", c, got, c.expected)
		}
	}
}

func TestCompilePython_RejectsMalformedPattern(t *testing.T) {
	for _, source := range []string{"a)(b", "[a", `a\`, "(?P=x)"} {
		if _, err := CompilePython(source, 0, AnchorFullMatch); err == nil {
			t.Errorf("CompilePython(%q) succeeded, expected an error", source)
		}
	}
}

// Each expected value is the result of new RegExp(source, flags).test(text) in Node.js.
func TestCompileJavaScript_MatchesNode(t *testing.T) {
	for c, expected := range map[[3]string]string{
		{`a$`, "", "a\n"}: "false", {`a$`, "m", "a\n"}: "true", {`^\w$`, "", "é"}: "false", {`(?<=, )paris(?!x)`, "gi", ", Paris"}: "true",
		{`a.b`, "s", "a\nb"}: "true", {`[(?i)]\(?i\)`, "", "ii)"}: "true", {`(?i)a`, "", "A"}: "error", {`a`, "q", "a"}: "error",
	} {
		got := "error"
		if p, err := CompileJavaScript(c[0], c[1]); err == nil {
			found, _ := p.HasMatch(c[2])
			got = fmt.Sprint(found)
		}
		if got != expected {
			t.Errorf("%q returned %s, expected %s", c, got, expected)
		}
	}
}

func TestEscapeLiteral_MatchesAtByteOffset(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		before, needle := rapid.String().Draw(t, "before"), rapid.String().Draw(t, "needle")
		p, err := CompilePython(EscapeLiteral(needle), rapid.SampledFrom([]Flags{0, FlagVerbose}).Draw(t, "flags"), AnchorNone)
		if err != nil {
			t.Fatal(err)
		}
		found, err := p.FindAllMatches(before+needle, 1)
		if err != nil || len(found) != 1 {
			t.Fatalf("got %d matches, %v, expected 1 match", len(found), err)
		}
		if start, end := found[0].GetSpan(0); start != strings.Index(before+needle, needle) || end != start+len(needle) {
			t.Fatalf("got bytes %d to %d, expected the span of %q", start, end, needle)
		}
	})
}

func TestHasMatch_AcceptsLongText(t *testing.T) {
	p, _ := CompilePython(`(.|\n)*`, 0, AnchorFullMatch)
	if found, err := p.HasMatch(strings.Repeat("word\n", 40_000)); !found || err != nil {
		t.Errorf("got %v, %v, expected a match", found, err)
	}
}
