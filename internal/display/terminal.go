// Package display selects and formats the cells of tables and results for the terminal, plots and reports, and prints
// tables to a terminal.
package display

import (
	"cmp"
	"io"
	"os"
	"strings"

	"golang.org/x/term"

	"evalsh/internal/table"
	"evalsh/internal/textfmt"
)

// The maximum row counts of a preview, a result table's preview, and a table printed in full.
const (
	maxPreviewRows = 20
	maxResultRows  = 60
	maxFullRows    = 200
)

// Style is an ANSI SGR parameter.
type Style string

// The styles.
const (
	StyleBold   Style = "1"
	StyleDim    Style = "2"
	StyleRed    Style = "31"
	StyleGreen  Style = "32"
	StyleYellow Style = "33"
	StyleCyan   Style = "36"
)

// Terminal prints tables, plots and text in a human-readable form.
type Terminal struct {
	output   io.Writer
	getWidth func() int // returns 0 if the width is unlimited
	hasColor bool
}

// NewTerminal returns a Terminal that writes to w. If w is a TTY, tables are fitted to its width, and colored unless
// NO_COLOR is set or TERM is "dumb". Otherwise the output has no color and no width limit.
func NewTerminal(w io.Writer) *Terminal {
	t := &Terminal{output: w, getWidth: func() int { return 0 }}
	if file, ok := w.(interface{ Fd() uintptr }); ok && term.IsTerminal(int(file.Fd())) {
		t.hasColor = os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb"
		t.getWidth = func() int {
			if width, _, err := term.GetSize(int(file.Fd())); err == nil && width > 0 {
				return width
			}
			return 80
		}
	}
	return t
}

// GetWidth returns the terminal's current width in cells, or 0 if the output is a file or a pipe.
func (t *Terminal) GetWidth() int { return t.getWidth() }

// ApplyStyle wraps text in the escape sequences of style. It returns text unchanged if color is disabled.
func (t *Terminal) ApplyStyle(style Style, text string) string {
	if !t.hasColor || text == "" {
		return text
	}
	return "\x1b[" + string(style) + "m" + text + "\x1b[0m"
}

// PrintPreview prints the first and last rows of data, one line per row, with the columns that fit. It reads only the
// cells that it displays.
func (t *Terminal) PrintPreview(data *table.Table) error { return t.printTable(data, false) }

// PrintFullTable prints every row and column of data, with long cells wrapped. It prints a preview if data has more
// than maxFullRows rows.
func (t *Terminal) PrintFullTable(data *table.Table) error {
	return t.printTable(data, isSmallTable(data))
}

func isSmallTable(data *table.Table) bool { return data.Len() <= maxFullRows }

// NewFullGrid returns every row of a small table, and both ends of a large one.
func NewFullGrid(data *table.Table) (*Grid, error) { return newGrid(data, isSmallTable(data)) }

func newGrid(data *table.Table, isFull bool) (*Grid, error) {
	switch {
	case isFull:
		return NewGrid(data, maxFullRows)
	case IsResult(data):
		return NewGrid(data, maxResultRows)
	}
	return NewGrid(data, maxPreviewRows)
}

func (t *Terminal) printTable(data *table.Table, isFull bool) error {
	grid, err := newGrid(data, isFull)
	if err != nil {
		return err
	}
	tableLayout := layout{terminal: t, grid: grid, maxWidth: t.GetWidth(), isFull: isFull || grid.Results != nil}
	lines, err := tableLayout.renderLines()
	if err != nil {
		return err
	}
	return t.printLines(lines)
}

// Plot is a figure that can be rendered as lines of about width terminal cells.
type Plot interface {
	RenderText(width int) []string
}

// PrintPlot draws a plot in text.
func (t *Terminal) PrintPlot(plot Plot) error {
	return t.printLines(plot.RenderText(cmp.Or(t.GetWidth(), 120)))
}

// PrintHeading prints name in bold, on one line.
func (t *Terminal) PrintHeading(name string) error {
	return t.printLines([]string{t.ApplyStyle(StyleBold, textfmt.TruncateLine(name, maxPreviewWidth))})
}

// PrintText prints text with its control characters escaped, and one final newline.
func (t *Terminal) PrintText(text string) error {
	return t.printLines([]string{textfmt.EscapeControl(strings.TrimRight(text, "\n"))})
}

// PrintError prints err. Its first line is word-wrapped; the following lines, which quote source code, are only
// escaped.
func (t *Terminal) PrintError(err error) error {
	message, source, hasSource := strings.Cut(err.Error(), "\n")
	lines := t.wrapText(message)
	for i, line := range lines {
		lines[i] = t.ApplyStyle(StyleRed, line)
	}
	if hasSource {
		lines = append(lines, textfmt.EscapeControl(source))
	}
	return t.printLines(lines)
}

func (t *Terminal) printLines(lines []string) error {
	_, err := io.WriteString(t.output, strings.Join(lines, "\n")+"\n")
	return err
}
