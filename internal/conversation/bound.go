package conversation

import (
	"iter"
	"slices"
	"strings"
	"sync"

	"evalsh/internal/dispatch"
	"evalsh/internal/transcript"
)

// markupBytes is the allowance, per message, for the tokens of its role, tool name and call ID.
const markupBytes = 128

var getPadding = sync.OnceValue(func() string { return strings.Repeat("x", 1<<18) })

// ListWorstCaseCalls implements dispatch.Loop. It assumes that every reply reaches max_tokens, that every step has
// results of Config.MaxResultBytes, and that only a limit ends the conversation. One byte represents one token.
func (c *Conversation) ListWorstCaseCalls() iter.Seq[dispatch.Call] {
	return func(yield func(dispatch.Call) bool) {
		config, a := c.config, &c.attempt
		if a.pendingKind == filesCall {
			return
		}
		for _, server := range config.Tools.Servers {
			if !yield(NewListingCall(server, nil)) { // free; represents the server's calls in the checks before a run
				return
			}
		}
		replyBytes := int(config.Call.Request.ResolveMaxTokens()) + markupBytes
		stepBytes := replyBytes
		stepCount := config.MaxSteps - len(a.summary.ModelIndexes)
		userCount, userBytes := 0, 0
		if config.User != nil {
			userCall := c.buildUserCall(nil)
			userCount = config.User.MaxTurns - len(a.summary.UserIndexes)
			userBytes = int(userCall.Request.ResolveMaxTokens()) + markupBytes
		}
		scriptedCount := max(config.ScriptedTurnCount-len(a.answers), 0)
		if len(config.Tools.Definitions) > 0 {
			stepBytes += max(config.MaxResultBytes+markupBytes, userBytes)
		} else {
			stepBytes += userBytes
			stepCount = min(stepCount, 1+scriptedCount+userCount)
		}
		userCount = min(userCount, stepCount+1)

		byteCount := countBytes(a.summary.Messages[len(config.Messages):]) + c.countScriptedBytes(replyBytes)
		if a.pendingKind == modelCall {
			stepCount--
		}
		if a.pendingKind == userCall {
			userCount--
		}
		for range stepCount {
			byteCount += stepBytes
			if !yield(c.buildModelCall(appendPadding(config.Messages, byteCount))) {
				return
			}
		}
		// The user's calls are the largest if they come last.
		visibleBytes := countBytes(a.summary.Messages) + c.countScriptedBytes(replyBytes) + (stepCount+1)*replyBytes
		for i := range userCount {
			call := c.buildUserCall(nil)
			call.Request.Messages = appendPadding(call.Request.Messages, visibleBytes+(i+1)*userBytes)
			if !yield(call) {
				return
			}
		}
	}
}

// countScriptedBytes returns the size of the remaining scripted turns, if each answer that they quote has replyBytes.
func (c *Conversation) countScriptedBytes(replyBytes int) (byteCount int) {
	for count := len(c.attempt.answers) + 1; count <= c.config.ScriptedTurnCount; count++ {
		answer := getPadding()[:min(replyBytes, len(getPadding()))]
		byteCount += countBytes(c.config.BuildScriptedTurn(slices.Repeat([]string{answer}, count)))
	}
	return byteCount
}

func countBytes(messages []transcript.Message) (byteCount int) {
	for _, m := range messages {
		byteCount += markupBytes + len(m.Content) + len(m.Native)
	}
	return byteCount
}

// appendPadding returns a copy of messages followed by user messages of byteCount bytes, which share their memory.
func appendPadding(messages []transcript.Message, byteCount int) []transcript.Message {
	padding := getPadding()
	padded := append(make([]transcript.Message, 0, len(messages)+byteCount/len(padding)+1), messages...)
	for ; byteCount > 0; byteCount -= len(padding) {
		padded = append(padded, transcript.Message{Role: transcript.User, Content: padding[:min(byteCount, len(padding))]})
	}
	return padded
}
