package wire

import (
	"cmp"
	"errors"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/valyala/fastjson"

	"evalsh/internal/amount"
	"evalsh/internal/transcript"
)

// Session is one run of Claude Code, from its stream-json output or from the
// conversation log that it writes to disk.
type Session struct {
	ID               string
	Model            string
	Version          string // of the program
	WorkingDirectory string
	Time             string // of the first message, in RFC 3339
	Prompt           string // empty for a stream, which does not contain it
	Output           string // all the text of the main agent's last message that has any
	StopReason       string
	Transcript       []transcript.Message

	// IsFinished is false when the run was interrupted: a stream with no closing result
	// line, or a log that ends with neither an answer nor an error.
	IsFinished bool
	// APIError is the cause of a failed run. Reaching the turn or cost limit sets StopReason instead.
	APIError *APIError

	Usage       Usage // subagents included; without closing totals, a lower bound
	CostUSD     *float64
	DurationMS  *int64
	TurnCount   *int64
	DeniedTools []string // the tools that were denied, once per call

	IsStarted    bool // an init line was read, so Plugins is complete
	Plugins      []Plugin
	PluginErrors []string
}

// Plugin is a plugin that loaded, other than those built in.
type Plugin struct{ Name, Path string }

// ReadSession reads a complete stream or log. With an error it returns the session read so far.
func ReadSession(r io.Reader) (Session, error) {
	var s SessionReader
	err := s.ReadLines(r, "")
	return s.BuildSession(), err
}

// SessionReader accumulates a Session from its lines. The zero value is ready to use.
type SessionReader struct {
	session           Session
	totals            *Usage           // from the latest result or cost-state line
	usageByMessageID  map[string]Usage // by message id, since every block repeats it
	seenLineIDs       map[string]bool  // a resumed log repeats lines
	toolNamesByCallID map[string]string
	outputMessageID   string // the id of the message in session.Output
}

// ReadLines adds the lines of a stream or log. For a subagent's own log, parent is the
// toolUseId from its .meta.json; otherwise it is "". A truncated last line is not an
// error, but leaves the session unfinished.
func (s *SessionReader) ReadLines(r io.Reader, parent string) error {
	err := ScanLines(r, func(v *fastjson.Value) error {
		s.AddLine(v, parent)
		return nil
	})
	if errors.Is(err, ErrTruncated) {
		s.session.IsFinished = s.session.IsFinished && parent != ""
		return nil
	}
	return err
}

// AddLine adds the line v, and ignores unknown line types. parent is as for ReadLines.
func (s *SessionReader) AddLine(v *fastjson.Value, parent string) {
	if s.usageByMessageID == nil {
		s.usageByMessageID = map[string]Usage{}
		s.seenLineIDs = map[string]bool{}
		s.toolNamesByCallID = map[string]string{}
	}
	session := &s.session
	session.ID = cmp.Or(session.ID, readString(v, "session_id"), readString(v, "sessionId"))
	session.WorkingDirectory = cmp.Or(session.WorkingDirectory, readString(v, "cwd"))
	switch readString(v, "type") {
	case "system":
		if readString(v, "subtype") == "init" {
			s.addInitLine(v)
		}
	case "user", "assistant":
		s.addMessage(v, parent)
	case "result":
		s.addResultLine(v)
	case "cost-state":
		s.recordTotals(v, "totalCostUSD")
		session.DurationMS = readCount(v, "totalDuration")
		if v.GetBool("hasUnknownModelCost") {
			session.CostUSD = nil
		}
	}
}

// BuildSession returns the session that the added lines describe.
func (s *SessionReader) BuildSession() Session {
	session := s.session
	if s.totals != nil {
		session.Usage = *s.totals
		return session
	}
	session.Usage = SumUsage(slices.Collect(maps.Values(s.usageByMessageID)))
	return session
}

func (s *SessionReader) addInitLine(v *fastjson.Value) {
	session := &s.session
	if session.IsStarted {
		return // a background subagent emits further init lines
	}
	session.IsStarted = true
	session.Model = readString(v, "model")
	session.Version = readString(v, "claude_code_version")
	for _, plugin := range v.GetArray("plugins") {
		if path := readString(plugin, "path"); path != "builtin" {
			session.Plugins = append(session.Plugins, Plugin{Name: readString(plugin, "name"), Path: path})
		}
	}
	for _, server := range v.GetArray("mcp_servers") {
		if name := readString(server, "name"); strings.HasPrefix(name, "plugin:") && readString(server, "status") == "failed" {
			session.PluginErrors = append(session.PluginErrors, "the MCP server "+name+" failed to start")
		}
	}
	for _, e := range v.GetArray("plugin_errors") {
		session.PluginErrors = append(session.PluginErrors, cmp.Or(readString(e, "message"), readString(e), e.String()))
	}
}

func (s *SessionReader) addMessage(v *fastjson.Value, parent string) {
	if id := readString(v, "uuid"); id != "" {
		if s.seenLineIDs[id] {
			return
		}
		s.seenLineIDs[id] = true
	}
	session := &s.session
	session.Version = cmp.Or(session.Version, readString(v, "version"))
	session.Time = cmp.Or(session.Time, readString(v, "timestamp"))
	parent = cmp.Or(parent, readString(v, "parent_tool_use_id"))
	if parent == "" && v.GetBool("isSidechain") {
		parent = cmp.Or(readString(v, "agentId"), "sidechain")
	}
	if readString(v, "type") == "user" {
		s.addUserMessage(v, parent)
	} else {
		s.addAssistantMessage(v, parent)
	}
}

func (s *SessionReader) addUserMessage(v *fastjson.Value, parent string) {
	session := &s.session
	role := transcript.User
	if v.GetBool("isMeta") || v.GetBool("isSynthetic") || v.GetBool("isCompactSummary") {
		role = transcript.System // the program wrote it, as when a skill is loaded
	}
	blocks := v.Get("message", "content")
	awaitsAnswer := false
	for _, block := range blocks.GetArray() {
		if readString(block, "type") == "tool_result" {
			id := readString(block, "tool_use_id")
			session.Transcript = append(session.Transcript, transcript.Message{
				Role: transcript.ToolResult, Content: readContent(block.Get("content"), "\n"),
				Tool: s.toolNamesByCallID[id], CallID: id, IsError: block.GetBool("is_error"), Parent: parent,
			})
			awaitsAnswer = true
		}
	}
	if text := readContent(blocks, "\n"); text != "" {
		session.Transcript = append(session.Transcript, transcript.Message{Role: role, Content: text, Parent: parent})
		if role == transcript.User && parent == "" && !isLocalCommand(text) {
			session.Prompt = cmp.Or(session.Prompt, text)
			awaitsAnswer = true
		}
	}
	if awaitsAnswer && parent == "" {
		session.IsFinished = false
	}
}

// isLocalCommand reports whether text is the log entry of a command such as /exit, which no model
// answers.
func isLocalCommand(text string) bool {
	return strings.HasPrefix(text, "<command-name>") || strings.HasPrefix(text, "<local-command-")
}

func (s *SessionReader) addAssistantMessage(v *fastjson.Value, parent string) {
	session, message := &s.session, v.Get("message")
	if readString(message, "model") == "<synthetic>" {
		if parent == "" && (v.GetBool("isApiErrorMessage") || v.GetBool("is_api_error_message")) {
			session.IsFinished = v.Exists("isApiErrorMessage") // in a stream, a result line follows
			s.recordAPIError(v, readString(message, "stop_reason"), readContent(message.Get("content"), "\n"))
		}
		return
	}
	id := cmp.Or(readString(message, "id"), readString(v, "uuid"))
	inLog := v.Exists("sessionId") || v.Exists("parentUuid")
	s.recordUsage(id, ReadAnthropicUsage(message.Get("usage")), inLog)
	hasToolCall := s.addContentBlocks(message.Get("content"), parent)
	if parent != "" {
		return
	}
	if text := readContent(message.Get("content"), ""); text != "" {
		if id == "" || id != s.outputMessageID {
			session.Output = ""
			s.outputMessageID = id
		}
		session.Output += text
	}
	session.Model = cmp.Or(readString(message, "model"), session.Model)
	session.StopReason = NormalizeStopReason(readString(message, "stop_reason"))
	session.IsFinished = inLog && !hasToolCall && id == s.outputMessageID && session.StopReason != StopToolCalls
	// The run continued, so an earlier result or error is not final.
	session.APIError = nil
	session.CostUSD = nil
	s.totals = nil
}

// addContentBlocks adds an assistant's content to the transcript, and reports whether it calls a tool.
func (s *SessionReader) addContentBlocks(blocks *fastjson.Value, parent string) (hasToolCall bool) {
	add := func(m transcript.Message) {
		if m.Content != "" || m.Role == transcript.ToolCall {
			m.Parent = parent
			s.session.Transcript = append(s.session.Transcript, m)
		}
	}
	add(transcript.Message{Role: transcript.Assistant, Content: readString(blocks)})
	for _, block := range blocks.GetArray() {
		switch readString(block, "type") {
		case "text":
			add(transcript.Message{Role: transcript.Assistant, Content: readString(block, "text")})
		case "thinking":
			add(transcript.Message{Role: transcript.Reasoning, Content: readString(block, "thinking")})
		case "tool_use", "server_tool_use":
			call := readToolCall(readString(block, "id"), block, "input")
			s.toolNamesByCallID[call.CallID] = call.Tool
			hasToolCall = true
			add(call)
		}
	}
	return hasToolCall
}

// recordUsage stores one usage per API call. A stream's output counts are placeholders and are discarded; of
// a log's repeated counts, the largest is the most complete.
func (s *SessionReader) recordUsage(id string, usage Usage, inLog bool) {
	if !inLog {
		usage.Output, usage.Reasoning = nil, nil
	}
	if previousOutput := s.usageByMessageID[id].Output; previousOutput == nil || (usage.Output != nil && *usage.Output >= *previousOutput) {
		s.usageByMessageID[id] = usage
	}
}

func (s *SessionReader) addResultLine(v *fastjson.Value) {
	session := &s.session
	session.IsFinished = true
	session.APIError = nil
	session.StopReason = cmp.Or(NormalizeStopReason(readString(v, "stop_reason")), StopEnd)
	session.TurnCount = amount.SumReported(session.TurnCount, readCount(v, "num_turns"))
	session.DurationMS = amount.SumReported(session.DurationMS, readCount(v, "duration_ms"))
	s.recordTotals(v, "total_cost_usd")
	for _, denial := range v.GetArray("permission_denials") {
		session.DeniedTools = append(session.DeniedTools, readString(denial, "tool_name"))
	}
	switch subtype := readString(v, "subtype"); {
	case subtype == "error_max_turns":
		session.StopReason = StopMaxTurns
	case subtype == "error_max_budget_usd":
		session.StopReason = StopMaxBudget
	case v.GetBool("is_error") || strings.HasPrefix(subtype, "error"):
		s.recordAPIError(v, readString(v, "stop_reason"), cmp.Or(readString(v, "result"), readString(v, "errors", "0"), subtype))
	case v.Exists("result"):
		session.Output = readString(v, "result")
	}
}

// recordAPIError records the error that ended the run. Claude Code also reports a refusal and the output
// token limit as errors; those set StopReason instead.
func (s *SessionReader) recordAPIError(v *fastjson.Value, stopReason, message string) {
	session := &s.session
	switch {
	case stopReason == StopRefusal:
		session.StopReason = StopRefusal
		session.Output = cmp.Or(session.Output, message)
	case cmp.Or(readString(v, "api_error"), readString(v, "error")) == "max_output_tokens":
		session.StopReason = StopLength
	default:
		session.StopReason = ""
		session.APIError = &APIError{Status: cmp.Or(v.GetInt("api_error_status"), v.GetInt("apiErrorStatus")), Type: readString(v, "api_error_type"), Message: message}
	}
}

// recordTotals stores the cumulative cost and usage. Unlike "usage", "modelUsage" includes subagents and the
// call that exceeded the budget.
func (s *SessionReader) recordTotals(v *fastjson.Value, costName string) {
	s.session.CostUSD = readNumber(v, costName)
	usage := ReadAnthropicUsage(v.Get("usage"))
	if models := v.GetObject("modelUsage"); models != nil && models.Len() > 0 {
		var usages []Usage
		models.Visit(func(_ []byte, m *fastjson.Value) {
			read, write := readCount(m, "cacheReadInputTokens"), readCount(m, "cacheCreationInputTokens")
			cachedTokens := new(amount.GetOrZero(amount.SumReported(read, write)))
			usages = append(usages, Usage{
				Input: amount.SumAll(readCount(m, "inputTokens"), cachedTokens), CacheRead: read, CacheWrite: write,
				CacheWriteHour: readCount(m, "cacheCreationEphemeral1hInputTokens"),
				Output:         readCount(m, "outputTokens"), Reasoning: readCount(m, "thinkingTokens"),
			})
		})
		usage = SumUsage(usages)
	}
	if usage.Input != nil {
		s.totals = &usage
	}
}
