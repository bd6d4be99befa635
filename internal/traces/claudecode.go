package traces

import (
	"cmp"
	"errors"
	"io"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/valyala/fastjson"

	"evalsh/internal/table"
	"evalsh/internal/wire"
)

func init() {
	registerFormat(format{
		name: "claude-code",
		matchesFile: func(_ *logFile, first *fastjson.Value) bool {
			first = getFirstElement(first)
			return first.Exists("type") && !first.GetBool("isSidechain") &&
				slices.ContainsFunc([]string{"session_id", "sessionId", "leafUuid", "snapshot"}, func(key string) bool { return first.Exists(key) })
		},
		getSkipReason: func(first *fastjson.Value) string {
			if first.GetBool("isSidechain") {
				return "the file is a subagent's log, which loads with the conversation that started it"
			}
			return ""
		},
		readFile: readClaudeCode,
	})
}

// getRunNamePattern matches the stem of a trace from `claude plugin eval`, such as with-run1.trace.
var getRunNamePattern = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^(.+)-run(\d{1,6})(?:\.trace)?$`) })

// readClaudeCode adds one attempt for a stream or a conversation log, including its subagents.
func readClaudeCode(f *logFile) error {
	var reader wire.SessionReader
	err := f.visitElements(func(v *fastjson.Value) error { // --output-format json writes one array
		reader.AddLine(v, "")
		return nil
	})
	if err == nil {
		err = readSubagents(f, &reader)
	}
	if err != nil {
		return err
	}
	session := reader.BuildSession()
	if session.ID == "" && session.Transcript == nil {
		f.reportWarning("the file contains no conversation")
		return nil
	}
	a := f.newAttempt(cmp.Or(f.getDirectoryName(), "claude-code"))
	a.Item = strings.TrimSuffix(f.getStem(), ".stream")
	if parts := getRunNamePattern().FindStringSubmatch(f.getStem()); parts != nil && f.getDirectoryName() != "" {
		a = &attempt{}
		a.Item = f.getDirectoryName()
		a.Arm = parts[1]
		run, _ := strconv.Atoi(parts[2]) // the pattern admits only small numbers
		a.Repeat = max(0, run-1)
	}
	a.copySession(session)
	a.Model = session.Model
	a.Prompt = session.Prompt
	a.CostUSD = session.CostUSD
	if session.DurationMS != nil {
		a.LatencyMS = new(float64(*session.DurationMS))
	}
	if session.APIError != nil {
		a.failure = session.APIError.Error()
	} else if !session.IsFinished || f.isTruncated {
		a.failure = "the run was cut off before it finished"
	}
	for _, problem := range session.PluginErrors {
		f.reportWarning("a plugin did not load: %s", problem)
	}
	plugins := []any{}
	for _, plugin := range session.Plugins {
		plugins = append(plugins, plugin.Name)
	}
	a.addColumn("session", session.ID)
	a.addColumn("turns", table.DereferenceOrNil(session.TurnCount))
	if session.IsStarted {
		a.addColumn("plugins", plugins)
	}
	return f.addAttempt(a)
}

func (a *attempt) copySession(s wire.Session) {
	a.Output = s.Output
	a.StopReason = s.StopReason
	a.Transcript = s.Transcript
	a.ModelVersion = s.Model
	a.setUsage(s.Usage)
}

// readSubagents adds the logs in NAME/subagents to reader, each with the tool call that started it as parent.
func readSubagents(f *logFile, reader *wire.SessionReader) error {
	f.claimPath(f.joinSiblingPath(f.getStem(), "subagents"))
	f.claimPath(f.joinSiblingPath(f.getStem(), "tool-results"))
	logs, err := f.expandGlob(path.Join(escapeGlob(f.getStem()), "subagents", "**", "*.jsonl"))
	for _, name := range logs {
		meta, metaErr := f.parseOptionalFile(strings.TrimSuffix(name, ".jsonl") + ".meta.json")
		err = errors.Join(err, metaErr, f.streamText(name, func(r io.Reader) error {
			return reader.ReadLines(r, cmp.Or(getText(meta, "toolUseId"), path.Base(name)))
		}))
	}
	return err
}
