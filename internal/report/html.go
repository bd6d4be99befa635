package report

import (
	"crypto/sha256"
	"embed"
	"encoding/base64"
	"encoding/json"
	"html/template"
	"io"
	"strings"
	"sync"

	"evalsh/internal/chart"
	"evalsh/internal/textfmt"
)

var (
	//go:embed assets/*.tmpl
	templates embed.FS
	//go:embed assets/report.css
	reportCSS string
	//go:embed assets/browser.css
	browserCSS string
	//go:embed assets/browser.js
	browserJS string
	//go:embed assets/records.js
	recordsJS string
	//go:embed assets/render.js
	renderJS string
	//go:embed assets/print.css
	printCSS string
)

var getHTMLTemplate = sync.OnceValue(func() *template.Template {
	return template.Must(template.New("report.html.tmpl").Funcs(template.FuncMap{
		"escape":        textfmt.EscapeControl,
		"formatInteger": textfmt.FormatInteger,
		"splitLines":    func(text string) []string { return strings.FieldsFunc(text, func(r rune) bool { return r == '\n' }) },
		// A link is a URL fragment with encoded parameters.
		"markURL": func(link string) template.URL { return template.URL(link) },
		// A plot escapes its own labels.
		"renderWide": func(f *figure) template.HTML {
			return template.HTML(f.plot.RenderLinkedSVG(chart.WideWidth, f.links.formatLink))
		},
		"renderNarrow": func(f *figure) template.HTML {
			return template.HTML(f.plot.RenderLinkedSVG(chart.NarrowWidth, f.links.formatLink))
		},
	}).ParseFS(templates, "assets/*.html.tmpl"))
})

// document is the HTML template's data: a page, with its stylesheet and script.
type document struct {
	*page
	Style      template.CSS
	Script     template.JS
	ScriptHash string
}

func (p *page) writeHTML(w io.Writer) error {
	script := recordsJS + renderJS + browserJS
	hash := sha256.Sum256([]byte(script))
	d := document{
		page:       p,
		Style:      template.CSS(reportCSS + browserCSS + printCSS + chart.RenderDarkCSS()),
		Script:     template.JS(script),
		ScriptHash: base64.StdEncoding.EncodeToString(hash[:]),
	}
	if err := executeTemplate(getHTMLTemplate(), w, d); err != nil {
		return err
	}
	// Encode the entries directly to w, because the template would copy them several times. The encoder escapes <, > and
	// &, so no text can close the script element.
	if _, err := io.WriteString(w, `<script type="application/json" id="records">`); err != nil {
		return err
	}
	if err := json.NewEncoder(w).Encode(p.Browser.Entries); err != nil {
		return err
	}
	_, err := io.WriteString(w, "</script>\n</body>\n</html>\n")
	return err
}
