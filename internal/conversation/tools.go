package conversation

import (
	"fmt"
	"slices"

	"evalsh/internal/model"
	"evalsh/internal/textfmt"
	"evalsh/internal/tool"
	"evalsh/internal/transcript"
)

// Cache contains the effects of one record: the results of its functions, and its open sessions. Its zero value is
// ready for use. Conversations that share it must not run concurrently, unless they only repeat earlier answers.
type Cache struct {
	attempts   map[int]*functionLog // by restart count
	sessions   map[*tool.Server]*openSession
	identities map[*tool.Server]string // the results of computeServerIdentity
}

// functionLog is the results of the function calls of one attempt, in order, and the state after the last.
type functionLog struct {
	results []tool.Result
	state   any
}

// resolveToolCalls computes the results of the model's tool calls in order, until one requires a call to a server.
// After the last result it ends the step.
func (c *Conversation) resolveToolCalls() error {
	a := &c.attempt
	for _, call := range a.toolCalls[len(a.results):] {
		t, result := c.validateToolCall(call)
		switch {
		case t == nil || t.IsAnswer():
		case t.Server != nil:
			a.pendingKind = serverCall
			return nil
		default:
			var err error
			result, err = c.runFunction(t, call.Content)
			if err != nil {
				return fmt.Errorf("tool %s, for item %q in arm %q: %w", t, c.config.Call.Item, c.config.Call.Arm, err)
			}
		}
		a.results = append(a.results, result)
	}
	isFinal := slices.ContainsFunc(a.toolCalls, c.isAnswerCall)
	for i, call := range a.toolCalls {
		isFinal = isFinal || !a.results[i].IsError && c.config.Tools.FindTool(call.Tool).IsFinal
	}
	c.appendResults()
	if isFinal {
		a.isDone = true
	} else {
		c.requestModelCall()
	}
	return nil
}

func (c *Conversation) isAnswerCall(call transcript.Message) bool {
	t := c.config.Tools.FindTool(call.Tool)
	return t != nil && t.IsAnswer()
}

// validateToolCall returns the tool of the next unresolved call, or else nil and the error for the model.
func (c *Conversation) validateToolCall(call transcript.Message) (*tool.Tool, tool.Result) {
	a := &c.attempt
	t := c.config.Tools.FindTool(call.Tool)
	switch {
	case t == nil && call.Tool == model.MalformedCallTool:
		return nil, tool.NewErrorResult("the function call is malformed")
	case t == nil:
		return nil, tool.NewErrorResult("unknown tool %q; the tools are %s", call.Tool, c.config.Tools.JoinNames())
	case a.isTruncated && len(a.results) == len(a.toolCalls)-1:
		return nil, tool.NewErrorResult("the call was not executed, because the reply reached its token limit")
	}
	if err := t.ValidateArguments(call.Content); err != nil {
		return nil, tool.NewErrorResult("%v", err)
	}
	return t, tool.Result{}
}

// runFunction returns the result of the next function call, and computes it unless the cache has it.
func (c *Conversation) runFunction(t *tool.Tool, arguments string) (tool.Result, error) {
	a := &c.attempt
	log := c.cache.attempts[a.summary.RestartCount]
	if log == nil {
		log = new(functionLog)
		if c.config.ReadState != nil {
			var err error
			if log.state, err = c.config.ReadState(); err != nil {
				return tool.Result{}, err
			}
		}
		if c.cache.attempts == nil {
			c.cache.attempts = map[int]*functionLog{}
		}
		c.cache.attempts[a.summary.RestartCount] = log
	}
	if a.functionCount == len(log.results) {
		result, state, err := t.Function.CallFunction(c.ctx, arguments, log.state)
		if err != nil {
			return result, err
		}
		log.results = append(log.results, limitResult(result, c.config.MaxResultBytes))
		log.state = state
	}
	a.functionCount++
	return log.results[a.functionCount-1], nil
}

// appendResults moves the results of the step to the messages, within Config.MaxResultBytes. A call that is the model's
// answer has no result.
func (c *Conversation) appendResults() {
	a := &c.attempt
	maxBytes := computeFairLimit(a.results, c.config.MaxResultBytes)
	for i, result := range a.results {
		call := a.toolCalls[i]
		if !c.isAnswerCall(call) {
			text := limitResult(result, maxBytes).Text
			c.appendMessages(transcript.Message{Role: transcript.ToolResult, Tool: call.Tool, CallID: call.CallID, Content: text, IsError: result.IsError})
		}
	}
	a.toolCalls = nil
	a.results = nil
}

// computeFairLimit returns the largest size to which results can each be truncated so that they total at most totalBytes.
func computeFairLimit(results []tool.Result, totalBytes int) int {
	sizes := make([]int, len(results))
	for i, result := range results {
		sizes[i] = len(result.Text)
	}
	slices.Sort(sizes)
	remainingBytes := totalBytes
	for i, size := range sizes {
		if share := remainingBytes / (len(sizes) - i); size > share {
			return share
		}
		remainingBytes -= size
	}
	return totalBytes
}

const truncationNotice = "\n[truncated: the result exceeds max_result_bytes]"

// limitResult returns result as valid UTF-8 of at most maxBytes, or only a notice if maxBytes is less than that.
func limitResult(result tool.Result, maxBytes int) tool.Result {
	result.Text = sanitizeUTF8(result.Text)
	if len(result.Text) > maxBytes {
		result.Text = textfmt.TruncateBytes(result.Text, max(maxBytes-len("…"+truncationNotice), 0)) + truncationNotice
	}
	return result
}
