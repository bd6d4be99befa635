// Package conversation produces the calls of one record in which a model uses tools or exchanges messages with a
// simulated user.
package conversation

import (
	"context"
	"crypto/sha256"
	"fmt"
	"hash"
	"slices"
	"strings"

	"evalsh/internal/dispatch"
	"evalsh/internal/model"
	"evalsh/internal/record"
	"evalsh/internal/tool"
	"evalsh/internal/transcript"
)

// The stop reasons of a conversation that reached a limit.
const (
	StopMaxSteps = "max_steps"
	StopMaxTurns = "max_turns"
)

// Config describes the conversation of one record.
type Config struct {
	Call     dispatch.Call        // the coordinates, model and settings of the model's calls
	Messages []transcript.Message // the initial messages; User has the first turn unless ExpectsModelTurn
	// ScriptedTurnCount is the number of the model's answers that a scripted turn follows. BuildScriptedTurn returns the
	// messages that follow the last of answers.
	ScriptedTurnCount int
	BuildScriptedTurn func(answers []string) []transcript.Message

	Tools     *tool.Set
	Files     map[*tool.Server][]model.File
	ReadState func() (any, error) // returns the initial state, a table value; nil for no state
	User      *User               // nil for none

	MaxSteps       int // the maximum number of the model's calls
	MaxResultBytes int // the maximum total size of the tool results of one step
}

// Summary is a snapshot of a conversation's state.
type Summary struct {
	Messages      []transcript.Message
	OpeningLength int // the number of messages that precede the model's first call
	// ModelIndexes and UserIndexes are the indexes, among all the record's calls, of the calls to the model and to the
	// simulated user since the last restart.
	ModelIndexes, UserIndexes []int
	// AbandonedIndexes is the indexes of the calls to the model and to the simulated user before the last restart.
	AbandonedIndexes []int
	StopReason       string // set if a limit ended the conversation
	Failure          string // why the conversation is incomplete, or ""
	State            any    // after the last function that has run; nil if none has
	RestartCount     int
}

// callKind is the recipient of a call.
type callKind int

const (
	modelCall callKind = iota
	userCall
	serverCall
	filesCall // after the last message, for the changed files of a sandbox
)

// Conversation is the dispatch.Loop of one record. It is a deterministic function of its answers: several instances for
// one record share a Cache, so that each effect occurs once.
type Conversation struct {
	ctx       context.Context
	config    *Config
	cache     *Cache
	callCount int // including those before a restart
	attempt   attemptState
}

// attemptState is the part of a Conversation that a restart discards.
type attemptState struct {
	summary     Summary
	pendingKind callKind
	isDone      bool
	answers     []string // the model's replies without tool calls

	// toolCalls is the tool calls of the model's last reply. results has the results of a prefix of them.
	toolCalls     []transcript.Message
	results       []tool.Result
	isTruncated   bool // the last of toolCalls is incomplete
	functionCount int
	exchanges     map[*tool.Server][]exchange

	digest      hash.Hash // of the first hashedCount messages; created on first use
	hashedCount int
}

// New returns a conversation in its initial state. ctx is passed to tool functions.
func New(ctx context.Context, config *Config, cache *Cache) *Conversation {
	c := &Conversation{ctx: ctx, config: config, cache: cache}
	c.startAttempt(0)
	return c
}

func (c *Conversation) startAttempt(restartCount int) {
	c.attempt = attemptState{summary: Summary{Messages: slices.Clip(c.config.Messages), RestartCount: restartCount}}
	if !ExpectsModelTurn(c.config.Messages) {
		c.attempt.pendingKind = userCall
	}
}

// ExpectsModelTurn reports whether messages end with a user message or a tool result.
func ExpectsModelTurn(messages []transcript.Message) bool {
	if len(messages) == 0 {
		return false
	}
	role := messages[len(messages)-1].Role
	return role == transcript.User || role == transcript.ToolResult
}

// NextCall implements dispatch.Sequence.
func (c *Conversation) NextCall(previous *dispatch.Answer) (call dispatch.Call, done bool, err error) {
	if previous != nil {
		err = c.AddAnswer(previous)
	}
	switch {
	case err != nil || c.attempt.isDone:
		return call, true, err
	case c.attempt.pendingKind == userCall:
		return c.buildUserCall(c.attempt.summary.Messages), false, nil
	case c.attempt.pendingKind == serverCall:
		return c.buildServerCall(c.getPendingExchange()), false, nil
	case c.attempt.pendingKind == filesCall:
		return c.buildServerCall(c.findFileServer(), exchange{}), false, nil
	}
	return c.buildModelCall(slices.Clip(c.attempt.summary.Messages)), false, nil
}

// GetSummary returns a snapshot of the conversation's state.
func (c *Conversation) GetSummary() Summary {
	summary := c.attempt.summary
	if c.attempt.functionCount > 0 {
		summary.State = c.cache.attempts[summary.RestartCount].state
	}
	return summary
}

// AddAnswer applies the answer to the pending call, and runs the tool functions that it requests.
func (c *Conversation) AddAnswer(answer *dispatch.Answer) (err error) {
	a := &c.attempt
	index := c.callCount
	c.callCount++
	source := ""
	switch a.pendingKind {
	case modelCall:
		if len(a.summary.ModelIndexes) == 0 {
			a.summary.OpeningLength = len(a.summary.Messages)
		}
		a.summary.ModelIndexes = append(a.summary.ModelIndexes, index)
	case userCall:
		a.summary.UserIndexes = append(a.summary.UserIndexes, index)
		source = "the simulated user: "
	case serverCall:
		source = "tool " + a.toolCalls[len(a.results)].Tool + ": "
	case filesCall:
		source = "the files of the sandbox: "
	}
	switch {
	case answer.IsPlaceholder:
		c.appendMessages(transcript.Message{Role: transcript.Assistant, Content: answer.Text})
		a.summary.ModelIndexes = []int{index}
		a.isDone = true
		return nil
	case answer.Failure != "":
		c.appendResults()
		c.failConversation(source + answer.Failure)
	case a.pendingKind == userCall:
		c.addUserAnswer(answer)
	case a.pendingKind == modelCall:
		err = c.addModelAnswer(answer)
	case answer.StopReason == stopRestart:
		abandonedIndexes := slices.Concat(a.summary.AbandonedIndexes, a.summary.ModelIndexes, a.summary.UserIndexes)
		c.startAttempt(a.summary.RestartCount + 1)
		c.attempt.summary.AbandonedIndexes = abandonedIndexes
	case a.pendingKind == serverCall:
		err = c.addServerAnswer(answer)
	default:
		a.isDone = true
		return nil
	}
	if a.isDone && a.summary.Failure == "" && c.findFileServer() != nil {
		a.isDone = false
		a.pendingKind = filesCall
	}
	return err
}

func (c *Conversation) addModelAnswer(answer *dispatch.Answer) error {
	a := &c.attempt
	c.appendMessages(answer.ToMessages()...)
	if len(answer.ToolCalls) > 0 && len(c.config.Tools.Definitions) > 0 {
		a.toolCalls = answer.ToolCalls
		a.isTruncated = record.IsTruncated(answer.StopReason)
		return c.resolveToolCalls()
	}
	a.answers = append(a.answers, answer.Text)
	switch {
	case answer.IsBlank:
		a.isDone = true
	case len(a.answers) <= c.config.ScriptedTurnCount:
		c.requestModelCall()
		if !a.isDone {
			c.appendMessages(c.config.BuildScriptedTurn(a.answers)...)
		}
	case c.config.User == nil:
		a.isDone = true
	case len(a.summary.UserIndexes) >= c.config.User.MaxTurns:
		c.stopConversation(StopMaxTurns)
	default:
		a.pendingKind = userCall
	}
	return nil
}

// requestModelCall makes the model's call the next one, or ends the conversation at Config.MaxSteps.
func (c *Conversation) requestModelCall() {
	c.attempt.pendingKind = modelCall
	if len(c.attempt.summary.ModelIndexes) >= c.config.MaxSteps {
		c.stopConversation(StopMaxSteps)
	}
}

func (c *Conversation) stopConversation(stopReason string) {
	c.attempt.summary.StopReason = stopReason
	c.attempt.isDone = true
}

func (c *Conversation) failConversation(reason string) {
	c.attempt.summary.Failure = reason
	c.attempt.isDone = true
}

func (c *Conversation) appendMessages(messages ...transcript.Message) {
	c.attempt.summary.Messages = append(c.attempt.summary.Messages, messages...)
}

// newCall returns a call with the coordinates of the next one.
func (c *Conversation) newCall() dispatch.Call {
	call := c.config.Call
	call.Step = c.callCount
	call.Attempt = c.attempt.summary.RestartCount
	call.IsLooped = true
	return call
}

func (c *Conversation) buildModelCall(messages []transcript.Message) dispatch.Call {
	call := c.newCall()
	call.Request.Messages = messages
	call.Request.Tools = c.config.Tools.Definitions
	return call
}

// computeDigest returns a hash of the role of the record and of the messages so far.
func (c *Conversation) computeDigest() string {
	a := &c.attempt
	if a.digest == nil {
		a.digest = sha256.New()
		opening := c.buildModelCall(c.config.Messages)
		fmt.Fprintf(a.digest, "%s\n%s\n", opening.Role, opening.Request.EncodeCanonical())
		a.hashedCount = len(c.config.Messages)
	}
	for _, m := range a.summary.Messages[a.hashedCount:] {
		fmt.Fprintf(a.digest, "%s %q %q %t %d:%s\n", m.Role, m.Tool, m.CallID, m.IsError, len(m.Content), m.Content)
	}
	a.hashedCount = len(a.summary.Messages)
	return fmt.Sprintf("%x", a.digest.Sum(nil))
}

func sanitizeUTF8(text string) string { return strings.ToValidUTF8(text, "\uFFFD") }
