package arms

import (
	"slices"

	"evalsh/internal/conversation"
	"evalsh/internal/dispatch"
	"evalsh/internal/record"
	"evalsh/internal/table"
	"evalsh/internal/transcript"
)

// conversationRecord is a finished conversation without its messages, which are rebuilt on access.
type conversationRecord struct {
	modelChain, userChain []dispatch.Outcome
	abandonedChain        []dispatch.Outcome // the calls to the model and the user before the last restart
	stopReason, failure   string
	hasToolCalls          bool // since the last user message
	state                 any
	restartCount          int
	openingLength         any    // nil without a column of messages
	userName              string // "" without a simulated user
	byteCount             int    // of the messages and the state

	hasOpeningPrompt bool // the arm has no prompt template, and prompt replaces it
	prompt           any
}

// summarizeConversations sets builder.conversations.
func (builder *recordBuilder) summarizeConversations() error {
	e := builder.experiment
	if e.conversations == nil {
		return nil
	}
	builder.conversations = map[int]*conversationRecord{}
	for i := range e.countRecords() {
		s := e.compiledArms[e.getRecordKey(i).armIndex]
		if s.conversation == nil {
			continue
		}
		summary, err := builder.replayConversation(i)
		if err != nil {
			return err
		}
		chain := builder.answers.GetChain(i)
		c := &conversationRecord{
			modelChain: selectOutcomes(chain, summary.ModelIndexes), userChain: selectOutcomes(chain, summary.UserIndexes),
			abandonedChain: selectOutcomes(chain, summary.AbandonedIndexes),
			stopReason:     summary.StopReason, failure: summary.Failure, hasToolCalls: record.HasToolCalls(summary.Messages),
			state: summary.State, restartCount: summary.RestartCount, hasOpeningPrompt: len(s.calls[0]) == 0,
		}
		if user := s.Conversation.User; user != nil {
			c.userName = user.String()
		}
		if c.state == nil && s.conversation.state != nil {
			c.state, err = readState(s.conversation.state, e.getRecordKey(i).caseIndex)
			if err != nil {
				return err
			}
		}
		if s.conversation.messages != nil {
			c.openingLength = summary.OpeningLength
		}
		if c.hasOpeningPrompt {
			c.prompt = findPrompt(summary)
		}
		c.byteCount = table.EstimateValueSize(c.state)
		for _, m := range summary.Messages {
			c.byteCount += len(m.Content)
		}
		builder.conversations[i] = c
	}
	return nil
}

// findPrompt returns the last user message before the model's first reply, or nil if there is none.
func findPrompt(summary conversation.Summary) any {
	for _, m := range slices.Backward(summary.Messages[:summary.OpeningLength]) {
		if m.Role == transcript.User {
			return m.Content
		}
	}
	return nil
}

func selectOutcomes(chain []dispatch.Outcome, indexes []int) []dispatch.Outcome {
	if len(indexes) == len(chain) {
		return chain
	}
	selected := make([]dispatch.Outcome, len(indexes))
	for k, index := range indexes {
		selected[k] = chain[index]
	}
	return selected
}

// replayConversation rebuilds the finished conversation of record i. It runs no tool, and is safe for concurrent use.
func (builder *recordBuilder) replayConversation(i int) (summary conversation.Summary, err error) {
	e := builder.experiment
	key := e.getRecordKey(i)
	values, err := e.readCaseValues(key.caseIndex)
	if err != nil {
		return summary, err
	}
	config, err := e.buildConversationConfig(key, values, nil)
	if err != nil {
		return summary, err
	}
	replayed := conversation.New(e.conversations.ctx, config, &e.conversations.caches[i])
	for _, outcome := range builder.answers.GetChain(i) {
		answer, err := builder.answers.ReadAnswer(&outcome)
		if err != nil {
			return summary, err
		}
		if err := replayed.AddAnswer(&answer); err != nil {
			return summary, err
		}
	}
	return replayed.GetSummary(), nil
}

// getConversation returns the conversation of record i, which is the zero value if its arm has none.
func (builder *recordBuilder) getConversation(i int) *conversationRecord {
	if c := builder.conversations[i]; c != nil {
		return c
	}
	return new(conversationRecord)
}

// getModelChain returns the outcomes of the calls of record i to its model or agent.
func (builder *recordBuilder) getModelChain(i int) []dispatch.Outcome {
	if c := builder.conversations[i]; c != nil {
		return c.modelChain
	}
	return builder.answers.GetChain(i)
}
