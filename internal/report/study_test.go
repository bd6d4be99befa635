package report

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"html"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/extension"
	"pgregory.net/rapid"

	"evalsh/internal/chart"
	_ "evalsh/internal/seeded"
	"evalsh/internal/table"
	"evalsh/internal/textfmt"
	"evalsh/internal/vfs"
)

// markupText would be interpreted as markup if it were not escaped.
const markupText = "</script></svg><img src=x onerror=\"document.title='ran'\"> ``` | **b** [a](x) \u202e\x1b[2J"

// newMarkupStudy returns a study with markupText in every field that a model or a user controls.
func newMarkupStudy() *Study {
	var rows []table.Dict
	for i := range 4 {
		rows = append(rows, newRow("claim", markupText, "item", fmt.Sprint(markupText, i/2), "arm", []string{"control", "treatment"}[i%2], "model", markupText,
			"status", "valid", "prompt", markupText, "output", markupText, "target", markupText, "reason", markupText, "score", float64(i%2), markupText, markupText))
	}
	records := newTable(rows...)
	results := mustSucceed(comparePaired(records, "claim", "model").WithConstant("verdict", markupText))
	grid := mustSucceed(chart.NewVerdictGrid(results, "claim", "model", "verdict"))
	grid.Title = markupText
	return &Study{
		Name: markupText, Question: markupText, RegistrationStatus: Rerun, RerunReason: markupText, WaitsFor: markupText, StoppedBy: markupText,
		PlanID: markupText, PlanFile: markupText, Source: markupText + "\n```\n" + markupText, VerifyCommand: markupText,
		Provenance: Provenance{Timestamp: markupText, Repository: markupText, Commit: markupText, EvalshVersion: markupText,
			Runs: []HistoryRun{{Version: markupText, Standing: markupText, Headline: markupText, Note: markupText, VerifyCommand: markupText}}},
		Records: []*table.Table{records},
		Items: []Item{{Name: "verdict", Text: markupText + "\n" + markupText}, {Name: markupText, Text: markupText}, {Name: markupText, Table: results},
			{Name: markupText, Table: records}, {Name: "../" + markupText, Plot: grid}},
	}
}

func renderMarkdown(markdown string) string {
	var out bytes.Buffer
	if err := goldmark.New(goldmark.WithExtensions(extension.GFM)).Convert([]byte(markdown), &out); err != nil {
		panic(err)
	}
	return out.String()
}

func TestEscapeMarkdown_RendersLiteralText(t *testing.T) {
	pieces := strings.Fields("* _ ` # - + = 1. 2) <b> &amp; [a](b) ![ ~~ | \\ http://a.test www.a.test a@b.test word --- > $x$ -0.5")
	rapid.Check(t, func(t *rapid.T) {
		text := strings.Join(rapid.SliceOfN(rapid.SampledFrom(pieces), 1, 6).Draw(t, "pieces"), rapid.SampledFrom([]string{"", " "}).Draw(t, "space"))
		got := strings.TrimSuffix(strings.TrimPrefix(renderMarkdown(textfmt.EscapeMarkdown(text)), "<p>"), "</p>\n")
		if strings.Contains(got, "<") || html.UnescapeString(got) != text {
			t.Fatalf("rendering of Markdown %q: got %q, expected %q", textfmt.EscapeMarkdown(text), got, text)
		}
	})
}

func TestWriteReport_EscapesMarkupInMarkdown(t *testing.T) {
	markdown := readReportFile(writeTestReport(t, newMarkupStudy()), "report.md")
	page := renderMarkdown(markdown)
	for _, sign := range []string{"raw HTML omitted", "<strong>b<", `href="x"`, "\x1b", "\u202e"} {
		if strings.Contains(page, sign) {
			t.Errorf("report: got\n%s\nexpected no occurrence of %q", markdown, sign)
		}
	}
	assertContains(t, page, `<img src="plots/1-`, "<h2>The plan</h2>")
}

func TestWriteReport_IsDeterministicAndOrdered(t *testing.T) {
	first, second := writeTestReport(t, newSyntheticStudy(3, 10)), writeTestReport(t, newSyntheticStudy(3, 10))
	for _, name := range []string{"report.md", "report.html", "plots/1-verdict.svg"} {
		if text := readReportFile(first, name); text != readReportFile(second, name) || strings.Contains(text, first) {
			t.Errorf("%s: got\n%s\nexpected no occurrence of the directory %s, and the contents\n%s", name, text, first, readReportFile(second, name))
		}
	}
	headings := regexp.MustCompile(`(?m)^##? .*|\bFrozen\b|6 verdicts`).FindAllString(readReportFile(first, "report.md"), -1)
	assertText(t, strings.Join(headings, "\n")+"\n", `
# Which prompting advice holds up on small models?
6 verdicts
Frozen
## Legend
## Plots
## Results
## Account of every record
## Limits that the data shows
## Claims
## Transcripts
## The plan
`)
	// From `printf 'plan("claims")\n' | sha256sum`.
	assertContains(t, readReportFile(first, "report.md"), "SHA-256 of claims.star: e97bef556aaa69a040e86126f0d51370d21f9011417aede2a8a4763f45df21c8", "evalsh verify claims.star")
}

func TestWriteReport_StartsWithHeadlineAndRegistration(t *testing.T) {
	effect := Item{Name: "effect", Table: newTable(newRow("estimate", 0.5, "low", 0.25, "high", 0.75, "method", "t", "summary", "it helps."))}
	for expected, s := range map[string]Study{
		"- 0.500; interval \\[0.250, 0.750\\]. it helps.\n":       {Items: []Item{{Name: "note", Text: "first"}, effect}},
		"worse\n\n- 0.500; interval":                              {RegistrationStatus: Frozen, Items: []Item{effect, {Name: "verdict", Text: "worse"}}},
		"**Verdict:** pending\n\n**The rule:** The plan computes": {RegistrationStatus: Reanalysis, Items: []Item{{Name: "verdict", Table: newTable(newRow("verdict", "pending"))}}},
		"| rule |\n| --- |\n| met |\n\n**Exploratory.**":          {RegistrationStatus: Exploratory, Items: []Item{{Name: "verdict", Table: newTable(newRow("rule", "met"))}}},
		"- small: **pass**\n- large: **fail**":                    {Items: []Item{{Name: "verdict", Table: newTable(newRow("model", "small", "verdict", "pass"), newRow("model", "large", "verdict", "fail"))}}},
		"The reason given: an outage":                             {RegistrationStatus: Rerun, RerunReason: "an outage"},
		"plan's first run. The reason given: an outage":           {RegistrationStatus: Reanalysis, RerunReason: "an outage"},
		"before this run. It made no calls":                       {RegistrationStatus: Frozen, NoNewData: true},
		"The plan waits for: a review":                            {WaitsFor: "a review", Items: []Item{{Name: "verdict", Table: newTable()}}},
		"**The plan stopped early:** two exclusions":              {StoppedBy: "two exclusions", Records: []*table.Table{newTable()}},
	} {
		opening, _, _ := strings.Cut(readReportFile(writeTestReport(t, &s), "report.md"), "\n## ")
		assertContains(t, opening, expected)
	}
}

func TestWriteReport_RemovesPreviousPlots(t *testing.T) {
	fs, s := vfs.New(t.TempDir()), newSyntheticStudy(1, 5)
	err := errors.Join(s.WriteReport(t.Context(), fs, "."), fs.WriteFile("plots/2-mine.svg", nil))
	s.Items[0].Name = "renamed"
	if err := errors.Join(err, s.WriteReport(t.Context(), fs, ".")); err != nil {
		t.Fatal(err)
	}
	assertText(t, strings.Join(mustSucceed(fs.ExpandPath("plots")), " "), "plots/1-renamed.svg plots/2-mine.svg")
}

func TestNewPage_AddsOneForestPlotPerResult(t *testing.T) {
	s := newSyntheticStudy(1, 5)
	s.Items = append(s.Items, Item{Name: "mine", Plot: mustSucceed(chart.NewForestPlot(s.Items[0].Table, nil, []float64{0.2}))})
	if plots := mustSucceed(newPage(t.Context(), s)).Plots; len(plots) != 1 || plots[0].Name != "mine" {
		t.Errorf("got %d plots, expected only the plan's own", len(plots))
	}
}

func TestNewBrowser_IncludesCompleteItemsOfEverySet(t *testing.T) {
	var rows []table.Dict
	for i := range 14_000 {
		rows = append(rows, newRow("item", i%7000, "arm", []string{"control", "treatment"}[i/7000], "output", "yes"))
	}
	long := newTable(newRow("output", "start "+strings.Repeat("語", 100_000)+" the answer"))
	b := mustSucceed(newBrowser(t.Context(), &Study{}, []*table.Table{newTable(rows...), long}))
	treated := slices.DeleteFunc(slices.Clone(b.Entries), func(e entry) bool { return e.Arm != "treatment" })
	if len(b.Entries) != 9999 || len(treated) != 4999 {
		t.Errorf("got %d records, %d of them treated; expected 4,999 pairs and the long record", len(b.Entries), len(treated))
	}
	text := b.Entries[len(b.Entries)-1].Blocks[0].Text
	assertContains(t, text, "start 語", "語\n[… ", "bytes left out …]\n語", "語 the answer")
	if len(text) > 11_000 {
		t.Errorf("got a record of %d bytes, expected at most 11,000", len(text))
	}
	assertContains(t, b.Note, "9,999 of 14,001 records", "left out where marked")
}

func TestNewBrowser_RespectsByteLimit(t *testing.T) {
	turns := slices.Repeat([]any{newRow("role", "user", "content", strings.Repeat("more ", 20))}, 400)
	rows := slices.Repeat([]table.Dict{newRow("transcript", turns, "output", "the answer")}, 400)
	b := mustSucceed(newBrowser(t.Context(), &Study{}, []*table.Table{newTable(rows...)}))
	blocks := b.Entries[0].Blocks
	if size := len(mustSucceed(json.Marshal(b.Entries))); size > maxBrowserBytes+maxBrowserBytes/10 {
		t.Errorf("got browser entries of %d bytes, expected at most 110%% of %d", size, maxBrowserBytes)
	}
	assertText(t, blocks[len(blocks)/2].Text, fmt.Sprint(401-(len(blocks)-1), " messages"))
	assertText(t, blocks[len(blocks)-1].Text, "the answer")
}

func BenchmarkWrite(b *testing.B) {
	for _, items := range []int{50, 2500} {
		s, fs := newSyntheticStudy(5, items), vfs.New(b.TempDir())
		b.Run(fmt.Sprint(40*items, " records"), func(b *testing.B) {
			for b.Loop() {
				if err := s.WriteReport(b.Context(), fs, "."); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
