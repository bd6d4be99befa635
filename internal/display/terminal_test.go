package display

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/creack/pty"
	"pgregory.net/rapid"

	"evalsh/internal/table"
	"evalsh/internal/textfmt"
)

func printToString(width int, print func(*Terminal, *table.Table) error, data *table.Table) string {
	var out strings.Builder
	if err := print(&Terminal{output: &out, getWidth: func() int { return width }}, data); err != nil {
		return err.Error()
	}
	return out.String()
}

func assertText(t *testing.T, got, expected string) {
	t.Helper()
	expected = strings.TrimPrefix(expected, "\n")
	if got != expected {
		t.Errorf("got\n%s\nexpected\n%s", got, expected)
	}
}

func assertContains(t *testing.T, got string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(got, part) {
			t.Errorf("output: got\n%s\nexpected substring %q", textfmt.TruncateBytes(got, 6000), part)
		}
	}
}

func TestPrintTable_FitsTerminalWidth(t *testing.T) {
	data := newTable(
		newRow("name", "日本語", "share", 0.5, "text", "a long answer that runs well past the edge", "extra", "not shown"),
		newRow("name", "\x1b[2J", "share", 0.125, "text", nil, "extra", "not shown"))
	assertText(t, printToString(44, (*Terminal).PrintPreview, data), `
name     share  text
───────  ─────  ────────────────────────────
日本語   0.500  a long answer that runs wel…
\x1b[2J  0.125  None
2 rows; 1 more column: extra
`)
	assertText(t, printToString(44, (*Terminal).PrintFullTable, data), `
name     share  text
───────  ─────  ────────────────────────────
日本語   0.500  a long answer that runs well
                past the edge
\x1b[2J  0.125  None

name     extra
───────  ─────────
日本語   not shown
\x1b[2J  not shown
`)
	assertContains(t, printToString(0, (*Terminal).PrintPreview, data), "a long answer that runs well past the edge  not shown")
}

func TestPrintPreview_WrapsOutputsSideBySide(t *testing.T) {
	flips := newTable(newRow("model", "small", "item", "q1", "a_output", strings.Repeat("first answer ", 20), "b_output", "the second answer is the shorter"))
	assertText(t, printToString(56, (*Terminal).PrintPreview, flips), `
item  a_output                  b_output
────  ────────────────────────  ────────────────────────
q1    first answer first        the second answer is the
      answer first answer       shorter
      first answer first
      answer first answer fir…
1 row; 1 more column: model
`)
}

func TestPrintTable_NeverExceedsTerminalWidth(t *testing.T) {
	text := rapid.StringOfN(rapid.RuneFrom([]rune("ab \n\t\x1b語😀")), 0, 60, -1)
	rapid.Check(t, func(t *rapid.T) {
		rows, width := make([]table.Dict, rapid.IntRange(0, 3).Draw(t, "rows")), rapid.IntRange(8, 120).Draw(t, "width")
		for k := range rapid.IntRange(0, 6).Draw(t, "columns") {
			name := fmt.Sprint(k, text.Draw(t, "name"))
			for i := range rows {
				rows[i] = append(rows[i], newRow(name, text.Draw(t, "cell"))...)
			}
		}
		for line := range strings.Lines(printToString(width, (*Terminal).PrintPreview, newTable(rows...)) + printToString(width, (*Terminal).PrintFullTable, newTable(rows...))) {
			if textfmt.MeasureWidth(line) > width || strings.Contains(line, "\x1b") {
				t.Fatalf("got line %q, expected at most %d cells and no escape character", line, width)
			}
		}
	})
}

func TestPrintFullTable_ReadsOnlyDisplayedCells(t *testing.T) {
	sizes, text := []int{10, 1_000_000, 10}, table.Type{Kind: table.String}
	ends := table.NewColumn(text, sizes, table.SourceFunc(func(i int) (*table.Vector, error) {
		if i == 1 {
			return nil, errors.New("the middle was read")
		}
		v := table.NewVector(text)
		for k := range 10 {
			v.Append(fmt.Sprintf("chunk %d, row %d", i, k))
		}
		return v, nil
	}))
	hidden := table.NewColumn(text, sizes, table.SourceFunc(func(int) (*table.Vector, error) { return nil, errors.New("a hidden column was read") }))
	data := mustSucceed(table.New([]string{"a", "b", "c"}, []*table.Column{ends, ends, hidden}))
	assertContains(t, printToString(20, (*Terminal).PrintFullTable, data), "chunk 0, row 9\n⋮\nchunk 2, row 0\n", "1,000,020 rows")
}

func TestPrintPreview_FormatsResultTable(t *testing.T) {
	result := newTable(newRow("model", "small", "estimate", 0.25, "low", -0.05, "high", 0.5, "se", 0.14, "p", 0.08, "n", 20, "unit", "pair",
		"method", "t", "level", 0.9, "attempted", 42, "valid", 40, "coverage", 40.0/42, "control", "without", "treatment", "with",
		"control_mean", 0.5, "treatment_mean", 0.75, "control_lost", 0, "treatment_lost", 2, "control_cut_off", 0, "treatment_cut_off", 0,
		"summary", "no clear difference.", "verdict", "In free drift"))
	assertText(t, printToString(0, (*Terminal).PrintPreview, result), `
model  verdict        without   with  estimate      90% interval    0                        p   n  coverage  lost c/t
─────  ─────────────  ───────  ─────  ────────  ────────────────  ─────────────────────  ─────  ──  ────────  ────────
small  In free drift    0.500  0.750    +0.250  [-0.050, +0.500]  ├─┼────────●───────┤   0.080  20     95.2%       0/2

small: no clear difference.
method: t by pair; .columns names every statistic
`)
	assertContains(t, printToString(0, (*Terminal).PrintPreview, mustSucceed(result.SelectColumns("estimate", "low", "high", "method", "se"))), "0.14")
}

func TestNewTerminal_EnablesColorOnlyOnTTYWithoutNoColor(t *testing.T) {
	control, screen, err := pty.Open()
	if err != nil {
		t.Skip("no pseudo-terminal:", err)
	}
	defer control.Close()
	defer screen.Close()
	if err := pty.Setsize(control, &pty.Winsize{Rows: 24, Cols: 57}); err != nil {
		t.Fatal(err)
	}
	t.Setenv("TERM", "xterm")
	t.Setenv("NO_COLOR", "")
	assertText(t, fmt.Sprint(NewTerminal(screen).GetWidth(), NewTerminal(screen).ApplyStyle(StyleBold, "x")), "57\x1b[1mx\x1b[0m")
	piped := NewTerminal(new(strings.Builder))
	assertText(t, fmt.Sprint(piped.GetWidth(), piped.ApplyStyle(StyleBold, "x")), "0x")
	t.Setenv("NO_COLOR", "1")
	assertText(t, NewTerminal(screen).ApplyStyle(StyleBold, "x"), "x")
}

func TestPrintFullTable_RepeatsKeyColumnsWhenContinued(t *testing.T) {
	data := newTable(
		newRow("model", "m", "arm", "a", "attempted", 2, "excluded", 0),
		newRow("model", "m", "arm", "b", "attempted", 2, "excluded", 1))
	assertContains(t, printToString(24, (*Terminal).PrintFullTable, data), "\n\nmodel  arm  excluded\n", "\nm      b           1\n")
}
