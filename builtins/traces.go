package builtins

import (
	"fmt"
	"io"

	"go.starlark.net/starlark"

	"evalsh/internal/record"
	"evalsh/internal/table"
	"evalsh/internal/textfmt"
	"evalsh/internal/traces"
)

func init() {
	declareBuiltin(builtin{
		Signature: `load_traces(path, format = None, number_repeats = False, **columns)`,
		Help: "Loads the logs of another tool, and returns a table of records. It detects the logs of Inspect AI, promptfoo, " +
			"lm-evaluation-harness, Claude Code and `claude plugin eval`, OpenAI and Anthropic batches, and OpenTelemetry spans.\n\n" +
			"- `path`: a file, directory or glob, or a table.\n" +
			"- `format`: overrides detection with `\"inspect\"`, `\"promptfoo\"`, `\"lm-eval\"`, `\"claude-code\"`, `\"claude-plugin-eval\"`, " +
			"`\"openai-batch\"`, `\"anthropic-batch\"`, `\"otlp\"` or `\"table\"`.\n" +
			"- `number_repeats`: whether to number the rows of a table that have the same item, arm and model. Without it, such rows need " +
			"a `repeat` column.\n" +
			"- `columns`: for any other table, the source of each record column, as in `item = \"id\", arm = \"condition\", output = " +
			"\"answer\"`. For a log with several scores, `score = \"NAME\"` selects one.",
		Example: `t = table([{"id": 1, "answer": "4", "right": True}, {"id": 2, "answer": "", "right": False}])
records = load_traces(t, output = "answer", score = "right")
assert.eq(records["status"], ["valid", "invalid"])`,
		Notes: "An attempt is valid if it ends with a tool call, or ends at a limit and has a score. Errors and other empty outputs are " +
			"invalid, and the tool's original score is retained in `tool_score`.",
	}, loadTraces)

	declareBuiltin(builtin{
		Signature: `messages(records)`,
		Help: "Returns a table with one row for each message in the transcripts of `records`. The columns are `item`, `arm`, `model`, " +
			"`repeat`, `position`, `role`, `content`, `tool`, `call_id`, `is_error` and `parent` (the tool call that started a subagent).",
		Example: `t = table([{"id": 1, "transcript": [{"role": "user", "content": "Hi"}, {"role": "assistant", "content": "Hello"}]}])
assert.eq(messages(load_traces(t))["role"], ["user", "assistant"])`,
	}, func(c *call, a struct{ Records *table.Table }) (any, error) {
		return record.ListMessages(c.ctx, a.Records)
	})

	declareBuiltin(builtin{
		Signature: `tool_calls(records)`,
		Help: "Returns a table with one row for each tool call in the transcripts of `records`. The columns are `item`, `arm`, `model`, " +
			"`repeat`, `position`, `tool`, `input` (a JSON string), `result` (`None` if the call has no result), `is_error`, `call_id` and " +
			"`parent`.",
		Example: `call = {"role": "assistant", "tool_calls": [{"id": "c1", "function": {"name": "add", "arguments": "[2, 2]"}}]}
t = table([{"id": 1, "transcript": [call, {"role": "tool", "tool_call_id": "c1", "content": "4"}]}])
assert.eq(tool_calls(load_traces(t))["result"], ["4"])`,
	}, func(c *call, a struct{ Records *table.Table }) (any, error) {
		return record.ListToolCalls(c.ctx, a.Records)
	})

	declareBuiltin(builtin{
		Signature: `show(row)`,
		Help:      "Prints the transcript, status and grading of the record `row`. Control characters are escaped.",
		Example:   `show(scored[0])`,
	}, func(c *call, a struct{ Row starlark.Value }) (any, error) {
		data, err := toNative(a.Row)
		row, isRow := data.(table.Dict)
		if err != nil || !isRow {
			return nil, newTypeError(a.Row, "one row, such as records[0]")
		}
		description, err := record.FormatRecord(row)
		if err != nil {
			return nil, err
		}
		_, err = io.WriteString(c.run.GetStdout(), textfmt.EscapeControl(description))
		return nil, err
	})
}

func loadTraces(c *call, a struct {
	Path          starlark.Value
	Format        *string
	NumberRepeats bool
	Columns       []namedValue[string]
}) (any, error) {
	options := traces.Options{Columns: map[string]string{}, ShouldNumberRepeats: a.NumberRepeats, Notify: func(message string) {
		fmt.Fprintln(c.run.GetStderr(), "load_traces:", textfmt.EscapeControl(message))
	}}
	if a.Format != nil {
		options.Format = *a.Format
	}
	for _, column := range a.Columns {
		options.Columns[column.Name] = column.Value
	}
	var records *table.Table
	var err error
	switch source := a.Path.(type) {
	case starlark.String:
		records, err = traces.LoadRecords(c.ctx, c.files, string(source), options)
	case *tableValue:
		records, err = traces.FromTable(c.ctx, source.table, options)
	default:
		err = newTypeError(source, "a path or a table")
	}
	if err != nil {
		return nil, err
	}
	if _, isPath := a.Path.(starlark.String); isPath {
		c.results.TrackLoadedRecords(records)
	} else {
		c.results.TrackRecords(nil, records)
	}
	return records, nil
}
