package display

import (
	"bytes"
	"html"
	"os/exec"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/extension"

	"evalsh/internal/table"
	"evalsh/internal/vfs"
)

// writeRows writes rows to the file name in a new directory, and returns the directory and the file's text.
func writeRows(t *testing.T, name string, rows []table.Dict) (*vfs.FS, string) {
	t.Helper()
	data, err := table.FromRows(rows)
	if err != nil {
		t.Fatal(err)
	}
	files := vfs.New(t.TempDir())
	if err := WriteTable(t.Context(), files, name, data); err != nil {
		t.Fatal(err)
	}
	text, err := files.ReadFile(name)
	if err != nil {
		t.Fatal(err)
	}
	return files, string(text)
}

func newLabelledEstimates(labels ...string) (rows []table.Dict) {
	for _, label := range labels {
		rows = append(rows, table.Dict{{Key: "arm_name", Value: label}, {Key: "estimate", Value: 0.125}, {Key: "low", Value: -0.05}, {Key: "high", Value: 0.3}})
	}
	return rows
}

func TestWriteTable_MergesEstimateAndInterval(t *testing.T) {
	rows := append(newLabelledEstimates("None"), table.Dict{{Key: "arm_name"}})
	for name, expected := range map[string]string{
		"t.md": "| arm\\_name | estimate \\[interval\\] |\n|---|--:|\n| None | 0.125 [-0.050, 0.300] |\n|  | – |\n",
		"t.tex": `% Requires \usepackage{booktabs}.
\begin{tabular}{lr}
\toprule
arm\_name & estimate {[}interval] \\
\midrule
None & 0.125 [$-$0.050, 0.300] \\
 & – \\
\bottomrule
\end{tabular}
`,
	} {
		t.Run(name, func(t *testing.T) {
			_, got := writeRows(t, name, rows)
			if diff := cmp.Diff(expected, got); diff != "" {
				t.Errorf("result (-expected +actual):\n%s", diff)
			}
		})
	}
}

func listMarkupTexts() []string {
	return []string{"a_b_", "50% of", "R&D &amp;", `\input{missing}`, `\end{tabular}`, "[1pt] x", "*x*", "$x^2$ #1 ~ ^^5c", "<b>a|b</b>", `a\|b`, "--flag", `"q"`}
}

func TestWriteTable_MarkdownCellsRenderAsText(t *testing.T) {
	_, text := writeRows(t, "t.md", newLabelledEstimates(listMarkupTexts()...))
	var page bytes.Buffer
	if err := goldmark.New(goldmark.WithExtensions(extension.GFM)).Convert([]byte(text), &page); err != nil {
		t.Fatal(err)
	}
	for _, label := range listMarkupTexts() {
		if expected := "<td>" + strings.ReplaceAll(html.EscapeString(label), "&#34;", "&quot;") + "</td>"; !strings.Contains(page.String(), expected) {
			t.Errorf("HTML: got\n%s\nexpected substring %s", &page, expected)
		}
	}
}

func TestWriteTable_LaTeXCompilesWithCellsAsText(t *testing.T) {
	for _, program := range []string{"pdflatex", "pdftotext"} {
		if _, err := exec.LookPath(program); err != nil {
			t.Skip("requires texlive-latex-base, texlive-latex-recommended and poppler-utils:", err)
		}
	}
	unicodeText := portableRunes + "漢😀ð\x00\xff\n\n`"
	for r := range latexCommands {
		unicodeText += string(r)
	}
	files, _ := writeRows(t, "t.tex", newLabelledEstimates(append(listMarkupTexts(), unicodeText)...))
	// The default encoding draws an underscore as a rule, which pdftotext omits. The typewriter font has the character.
	source := `\documentclass{article}\usepackage{booktabs}\pdfpagewidth=200cm\renewcommand{\_}{\texttt{\char95}}\begin{document}\input{t}\end{document}`
	if err := files.WriteFile("paper.tex", []byte(source)); err != nil {
		t.Fatal(err)
	}
	var output []byte
	for _, args := range [][]string{{"pdflatex", "-halt-on-error", "-interaction=nonstopmode", "paper.tex"}, {"pdftotext", "-layout", "paper.pdf", "-"}} {
		cmd := exec.CommandContext(t.Context(), args[0], args[1:]...)
		cmd.Dir = files.GetAbsolutePath(".")
		cmd.Env = append(cmd.Environ(), "HOME="+cmd.Dir)
		var err error
		if output, err = cmd.CombinedOutput(); err != nil {
			t.Fatalf("%s: got %v, expected exit status 0; output:\n%s", args[0], err, output)
		}
	}
	for _, expected := range append(listMarkupTexts(), "(U+6F22)", "0.125 [−0.050, 0.300]") {
		if !strings.Contains(strings.ReplaceAll(string(output), " ", ""), strings.ReplaceAll(expected, " ", "")) {
			t.Errorf("output: got\n%s\nexpected substring %q", output, expected)
		}
	}
}
