package template

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	_ "evalsh/internal/seeded"
)

// row is the values of one case. A key with a dot or a subscript represents a nested column.
type row map[string]any

func (r row) HasColumn(name string) bool { return r[name] != nil }
func (r row) GetColumnNames() []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(r)), func(name string) bool { return strings.ContainsAny(name, ".[") })
}

var testRow = row{
	"q": "Q", "answer": "42", "Best Answer": "B", "meta": "M", "meta.topic": "T", "数": "N",
	"choices": "C", "choices[0]": "C0", "p": 0.12345, "n": int64(1250), "time:utc": "noon",
}

func renderTemplate(text string, values row) (rendered string, err error) {
	parsed, err := ParseTemplate(text, values)
	if err != nil {
		return "", err
	}
	rendered = parsed.FillValues(func(p Placeholder) string {
		text, _ := values[p.Column].(string)
		if values[p.Column] == int64(1250) {
			text = "1250"
		}
		text, formatErr := p.FormatValue(values[p.Column], text)
		if formatErr != nil {
			err = formatErr
		}
		return text
	})
	return rendered, err
}

// The formatted values are those of Python's str.format.
func TestParse_FillsPlaceholdersAndKeepsOtherBraces(t *testing.T) {
	for text, expected := range map[string]string{
		`{q} {Best Answer} {meta.topic} {数} {time:utc}`:   `Q B T N noon`,
		`Reply {"a": {"b": {q}}}`:                         `Reply {"a": {"b": Q}}`,
		`Reply {{"a": {{"b": {q}}}}}`:                     `Reply {"a": {"b": Q}}`,
		`{"answer": 1} {'answer': 1} {"answer"}`:          `{"answer": 1} {'answer': 1} {"answer"}`,
		`\boxed{} \frac{1}{2} {a, b} \boxed{your answer}`: `\boxed{} \frac{1}{2} {a, b} \boxed{your answer}`,
		`{{q}} {{{q}}} {{answer: 1}}`:                     `{q} {Q} {answer: 1}`,
		`} }} {q} {`:                                      `} }} Q {`,
		`\boxed{{answer}} \boxed{{{answer}}}`:             `\boxed{answer} \boxed{42}`,
		`Q\n{q} 问题{q} ${n} row_{n} \times {n}`:            `Q\nQ 问题Q $1250 row_1250 \times 1250`,
		"Q:\t{q}\nText{q}":                                "Q:\tQ\nTextQ",
		`{choices[0]} {choices[0]:>4} {Best Answer:s}`:    `C0   C0 B`,
		`{p:.2f} {p:.1%} {p:+.1e} {n:,} {n:06d} {n:.1f}`:  `0.12 12.3% +1.2e-01 1,250 001250 1250.0`,
		"if (x) { return x[0]; } {x[0]} {quite so}":       "if (x) { return x[0]; } {x[0]} {quite so}",
	} {
		t.Run(text, func(t *testing.T) {
			if got, err := renderTemplate(text, testRow); got != expected || err != nil {
				t.Errorf("got %q (%v), expected %q", got, err, expected)
			}
		})
	}
}

func TestParse_RejectsAmbiguousBraces(t *testing.T) {
	for text, expected := range map[string]string{
		`End with \boxed{answer}.`:  `write \boxed{{answer}} for that literal text, or \boxed{{{answer}}} for`,
		"End with \boxed{answer}.":  `write \boxed{{answer}}`,
		`\boxed {answer}`:           `\boxed {{answer}}`,
		`boxed{answer}`:             `boxed{{answer}}`,
		`\boxed{\text{answer}}`:     `\text{{answer}}`,
		"\textbf{Best Answer}":      `\textbf{{Best Answer}}`,
		`\frac{1}{n}`:               `\frac{{n}}`,
		"\frac{n}{2}":               `\frac{{n}}`,
		`\sqrt[3]{n}`:               `\sqrt[3]{{n}}`,
		`\section*{meta.topic}`:     `\section*{{meta.topic}}`,
		`\mathbf{p:.2f}`:            `\mathbf{{p:.2f}}`,
		`{answer: 1}`:               `write {{answer: 1}}`,
		`{answer:5}`:                `write {{answer:5}}`,
		`{answer: <number>}`:        `write {{answer: <number>}}`,
		`{q!r}`:                     `expected {q}`,
		`{q|upper}`:                 `expected {q}`,
		`{q.strip()}`:               `expected {q}`,
		`{q[0]}`:                    `expected {q}`,
		`{choices[0:2]}`:            `expected {choices}`,
		`{p:.2q}`:                   `expected {p}`,
		`{p * 100}`:                 `expected {p}`,
		`{ answer }`:                `expected {answer}`,
		`{best answer}`:             `expected {Best Answer}`,
		`{Best Anwser}`:             `expected {Best Answer}`,
		`{chioces[0]}`:              `expected {choices}`,
		`{choices[{n}]}`:            `expected a closing brace`,
		"{q\nAnswer in one number.": `expected a closing brace`,
		`{q:.2f}`:                   `got "Q", expected a number`,
		`{p:d}`:                     `got a float, expected an int`,
	} {
		t.Run(text, func(t *testing.T) {
			if got, err := renderTemplate(text, testRow); err == nil || !strings.Contains(err.Error(), expected) {
				t.Errorf("got %q (%v), expected an error with %q", got, err, expected)
			}
		})
	}
}

func TestParsePath_FillsPlaceholderAfterBackslash(t *testing.T) {
	parsed, err := ParsePath(`scans\page{n}.png`, testRow)
	if got := parsed.FillValues(func(Placeholder) string { return "7" }); got != `scans\page7.png` || err != nil {
		t.Errorf("got %q (%v), expected page7.png after a literal backslash", got, err)
	}
}

func TestCheckDoubledBraces_RejectsOnlyColumnsOutsideLaTeX(t *testing.T) {
	for text, isRejected := range map[string]bool{
		"{{q}}": true, "{{ Best Answer }}": true, "{{meta.topic}}": true, "{{other}}": false, `\boxed{{answer}}`: false,
	} {
		t.Run(text, func(t *testing.T) {
			if err := CheckDoubledBraces(text, testRow); (err != nil) != isRejected {
				t.Errorf("got %v, expected an error = %v", err, isRejected)
			}
		})
	}
}

func drawText(t *rapid.T, fragments ...string) string {
	return strings.Join(rapid.SliceOf(rapid.SampledFrom(fragments)).Draw(t, "fragments"), "")
}

func TestFill_InsertsValueByteForByte(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		value := drawText(t, "{{answer}}", "{answer}", "{q}", "%s", "$1", "{", "}", "\xff", "\r\n")
		if got, err := renderTemplate("Q: {q}", row{"q": value, "answer": "42"}); got != "Q: "+value || err != nil {
			t.Fatalf("got %q (%v), expected %q", got, err, "Q: "+value)
		}
	})
}

func TestParse_NeverFillsArgumentOfCommand(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := drawText(t, `\boxed{answer}`, `\frac{1}{answer}`, `\boxed{{answer}}`, "{q}", `{"a": 1}`, "$", " ", "\n")
		if got, err := renderTemplate(text, testRow); err == nil && strings.Contains(got, "42") {
			t.Fatalf("%q: got %q, expected no 42 in the result", text, got)
		}
	})
}
