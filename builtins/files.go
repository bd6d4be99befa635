package builtins

import (
	"errors"
	"fmt"
	"io/fs"

	"evalsh/internal/display"
	"evalsh/internal/table"
	"evalsh/internal/tablefile"
	"evalsh/internal/textfmt"
)

func init() {
	declareBuiltin(builtin{
		Signature: `read(path, format = "", file_column = "", key = "", sheet = "", skip = None, footer = None, columns = [], text = [], delimiter = "", decimal = "", quotes = True)`,
		Help: "Reads a table from a file, or from all files that match a glob. The formats are Parquet, JSONL, JSON, CSV, TSV, YAML and " +
			"xlsx. A text format may be compressed as `.gz` or `.zst`.\n\n" +
			"- `path`: a file name or a glob.\n" +
			"- `format`: the format, if the extension does not identify it.\n" +
			"- `file_column`: the name of a column to add, with the path of each row's file.\n" +
			"- `key`: the key that contains the rows, in a JSON or YAML object.\n" +
			"- `sheet`: the xlsx sheet that contains the rows.\n" +
			"- `skip`, `footer`: the number of lines to ignore above the header and below the table (CSV and xlsx).\n" +
			"- `columns`: the column names, for a file without a header (CSV and xlsx).\n" +
			"- `text`: the columns to read as strings, without type inference (CSV and xlsx).\n" +
			"- `decimal`: the decimal separator (CSV and xlsx).\n" +
			"- `delimiter`: the field separator, if it cannot be inferred (CSV).\n" +
			"- `quotes`: whether quotation marks enclose fields (CSV).",
		Example: `cases.write("sets/sums.jsonl")
both = read("sets/*.jsonl", file_column = "file")
assert.eq(both[0].file, "sets/sums.jsonl")`,
	}, func(c *call, a struct {
		Path   string
		Quotes bool
		tablefile.Options
	}) (any, error) {
		a.IsQuotingDisabled = !a.Quotes
		a.Notify = func(message string) { fmt.Fprintln(c.run.GetStderr(), textfmt.EscapeControl(message)) }
		return tablefile.ReadTable(c.ctx, c.files, a.Path, a.Options)
	})

	declareBuiltin(builtin{
		Signature: `t.write(path)`,
		Receiver:  "table",
		Help: "Writes the table to the file `path`. The extension selects Parquet, JSONL, JSON, CSV, TSV or xlsx, and may be followed by " +
			"`.gz` or `.zst`. `.tex` and `.md` write a LaTeX or Markdown table for readers, with rounded numbers, escaped text, and each " +
			"estimate with its interval in one cell.",
		Example: `cases.write("cases.parquet")
assert.eq(read("cases.parquet").rows(), cases.rows())`,
		Notes: "The write is atomic, so a failure never leaves a partial file.",
	}, func(c *call, a struct {
		Self *table.Table
		Path string
	}) (any, error) {
		return nil, display.WriteTable(c.ctx, c.files, a.Path, a.Self)
	})

	declareBuiltin(builtin{
		Signature: `read_text(path)`,
		Help:      "Returns the content of the file `path` as a string. Line endings are not converted.",
		Example: `table([{"id": 1}]).write("one.csv")
assert.eq(read_text("one.csv"), "id\n1\n")`,
	}, func(c *call, a struct{ Path string }) (any, error) {
		text, err := tablefile.ReadText(c.files, a.Path)
		return string(text), err
	})

	declareBuiltin(builtin{
		Signature: `read_json(path)`,
		Help:      "Returns the content of the JSON or YAML file `path` as dicts, lists, strings and numbers. Dict keys retain their order.",
		Example: `table([{"id": 1}]).write("one.json")
assert.eq(read_json("one.json"), [{"id": 1}])`,
	}, func(c *call, a struct{ Path string }) (any, error) {
		return tablefile.ReadValue(c.files, a.Path)
	})

	declareBuiltin(builtin{
		Signature: `glob(pattern)`,
		Help:      "Returns the sorted paths of the files that match `pattern`. `**` matches any number of directories.",
		Example: `cases.write("sets/sums.jsonl")
assert.eq(glob("sets/*.jsonl"), ["sets/sums.jsonl"])
assert.eq(glob("sets/*.csv"), [])`,
		Notes: "If `pattern` is a directory, the result is every file below it. If nothing matches, the result is an empty list.",
	}, func(c *call, a struct{ Pattern string }) (any, error) {
		names, err := c.files.ExpandPath(a.Pattern)
		if errors.Is(err, fs.ErrNotExist) {
			return []string{}, nil
		}
		return names, err
	})
}
