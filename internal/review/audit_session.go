package review

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode"

	"evalsh/internal/table"
	"evalsh/internal/tablefile"
	"evalsh/internal/textfmt"
	"evalsh/internal/vfs"
)

// AuditSession grades an audit sheet interactively in a terminal. It reads no file other than the sheet.
type AuditSession struct {
	Files *vfs.FS
	Path  string
	Keys  io.Reader
	Out   io.Writer
	Width int
}

// Run displays each row that lacks a verdict, and saves the sheet after each verdict.
func (s AuditSession) Run(ctx context.Context) error {
	if format, compression := tablefile.GetExtension(s.Path); format != ".csv" || compression != "" {
		return fmt.Errorf("got %s, expected the %s that the plan wrote", s.Path, SheetFile)
	}
	current, err := readSheet(ctx, s.Files, s.Path)
	if err != nil {
		return err
	}
	if _, err := current.GetColumns([]string{"criterion", "answer"}); err != nil {
		return fmt.Errorf("%s is not an audit sheet: %w", s.Path, err)
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	keys := readKeys(ctx, s.Keys)
	needsVerdict := func(row table.Dict) bool { return getRowID(row) != "" && !isVerdict(getEnteredVerdict(row)) }
	for index := slices.IndexFunc(current.rows, needsVerdict); index >= 0 && index < len(current.rows); {
		s.printRow(current.rows, index)
		var key rune
		select {
		case key = <-keys:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
		switch key {
		case 'p', 'f':
			if current, err = saveVerdict(ctx, s.Files, s.Path, getRowID(current.rows[index]), formatVerdict(key == 'p')); err != nil {
				return err
			}
			fmt.Fprintln(s.Out, formatVerdict(key == 'p'))
			fallthrough
		case 's':
			for index++; index < len(current.rows) && !needsVerdict(current.rows[index]); index++ {
			}
		case 'b':
			index = max(index-1, 0)
		default:
			index = -1
		}
	}
	rows := slices.DeleteFunc(current.rows, func(row table.Dict) bool { return getRowID(row) == "" })
	size := len(rows)
	_, err = fmt.Fprintf(s.Out, "\n%d of %d graded and saved; run the plan again to compare them\n", len(slices.DeleteFunc(rows, needsVerdict)), size)
	return err
}

// printRow prints one row. It prefixes each line of text with a bar, so that an answer cannot imitate the prompt.
func (s AuditSession) printRow(rows []table.Dict, index int) {
	fmt.Fprintf(s.Out, "\n\n── %d of %d ──\n", index+1, len(rows))
	for _, part := range []string{"Request", "Answer", "Criterion"} {
		lines := textfmt.WrapText(textfmt.EscapeControl(joinCells(rows[index], strings.ToLower(part))), s.Width-2)
		fmt.Fprintf(s.Out, "\n%s\n│ %s\n", part, strings.Join(lines, "\n│ "))
	}
	if entry := getEnteredVerdict(rows[index]); entry != "" {
		fmt.Fprintf(s.Out, "\nSo far: %s", textfmt.TruncateLine(entry, 40))
	}
	fmt.Fprint(s.Out, "\n[p]ass  [f]ail  [s]kip  [b]ack  [q]uit: ")
}

// readKeys returns a channel of the command keys in input. The channel closes at end of input, Ctrl-C or Ctrl-D.
func readKeys(ctx context.Context, input io.Reader) <-chan rune {
	const interrupt, endOfInput, escape = 3, 4, 27
	keys := make(chan rune)
	go func() {
		defer close(keys)
		for reader := bufio.NewReader(input); ; {
			key, _, err := reader.ReadRune()
			key = unicode.ToLower(key)
			switch {
			case err != nil, key == interrupt, key == endOfInput:
				return
			case key == escape: // discard the sequence: Down ends in B, and End in F
				_, _ = reader.Discard(reader.Buffered())
			case strings.ContainsRune("pfsbq", key):
				select {
				case keys <- key:
				case <-ctx.Done():
					return
				}
			}
		}
	}()
	return keys
}
