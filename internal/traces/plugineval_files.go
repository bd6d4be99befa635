package traces

import (
	"maps"
	"path"
	"slices"
	"strings"

	"evalsh/internal/table"
	"evalsh/internal/transcript"
	"evalsh/internal/wire"
)

// readOnlyTools lists the Claude Code tools that write no file. A subagent's tool calls appear separately in the
// trace.
var readOnlyTools = []string{
	"Read", "Glob", "Grep", "Skill", "Agent", "Task", "WebFetch", "WebSearch", "ToolSearch",
	"TodoWrite", "TaskCreate", "TaskGet", "TaskList", "TaskUpdate", "TaskOutput", "AskUserQuestion",
}

// listCreatedFiles replays the Write and Edit calls of session, and returns the new files as a list of {path, content}.
// It returns nil if another tool, such as Bash, may have written files.
func listCreatedFiles(session wire.Session) any {
	results := map[string]transcript.Message{}
	for _, m := range session.Transcript {
		if m.Role == transcript.ToolResult {
			results[m.CallID] = m
		}
	}
	contents := map[string]string{}
	for _, call := range session.Transcript {
		if call.Role != transcript.ToolCall || slices.Contains(readOnlyTools, call.Tool) {
			continue
		}
		result, finished := results[call.CallID]
		if !finished || call.Tool != "Write" && call.Tool != "Edit" {
			return nil
		}
		if !result.IsError {
			replayWrite(contents, call, result, session.WorkingDirectory)
		}
	}
	created := []any{}
	for _, name := range slices.Sorted(maps.Keys(contents)) {
		created = append(created, table.Dict{{Key: "path", Value: name}, {Key: "content", Value: contents[name]}})
	}
	return created
}

func replayWrite(contents map[string]string, call, result transcript.Message, workingDirectory string) {
	toSlash := strings.NewReplacer(`\`, "/")
	input := parseEmbeddedJSON(call.Content)
	name := strings.TrimPrefix(path.Clean(toSlash.Replace(getText(input, "file_path"))), toSlash.Replace(workingDirectory)+"/")
	old, isNew := contents[name]
	switch before, after := getText(input, "old_string"), getText(input, "new_string"); {
	case call.Tool == "Write" && (isNew || strings.HasPrefix(result.Content, "File created")):
		contents[name] = getText(input, "content")
	case call.Tool == "Write":
	case before == "":
		contents[name] = after
	case isNew && input.GetBool("replace_all"):
		contents[name] = strings.ReplaceAll(old, before, after)
	case isNew:
		contents[name] = strings.Replace(old, before, after, 1)
	}
}
