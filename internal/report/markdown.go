package report

import (
	"io"
	"strings"
	"sync"
	"text/template"

	"evalsh/internal/textfmt"
)

var getMarkdownTemplate = sync.OnceValue(func() *template.Template {
	return template.Must(template.New("report.md.tmpl").Funcs(template.FuncMap{
		"escape": textfmt.EscapeMarkdown, "formatCodeBlock": formatCodeBlock, "formatInteger": textfmt.FormatInteger,
	}).ParseFS(templates, "assets/*.md.tmpl"))
})

func (p *page) writeMarkdown(w io.Writer) error { return executeTemplate(getMarkdownTemplate(), w, p) }

// formatCodeBlock returns text as a fenced code block, with a fence longer than any run of backticks in text.
func formatCodeBlock(language, text string) string {
	maxRunLength, run := 2, 0
	for _, r := range text {
		run++
		if r != '`' {
			run = 0
		}
		maxRunLength = max(maxRunLength, run)
	}
	fence := strings.Repeat("`", maxRunLength+1)
	return fence + language + "\n" + strings.TrimRight(textfmt.EscapeControl(text), "\n") + "\n" + fence
}
