package arms

import (
	"fmt"
	"slices"

	"github.com/valyala/fastjson"

	"evalsh/internal/dispatch"
	"evalsh/internal/record"
	"evalsh/internal/table"
	"evalsh/internal/transcript"
	"evalsh/internal/wire"
)

// readMessages returns the chat messages in a cell, which is a list or its JSON text. Each message is in a vendor's
// format or in that of the transcript column.
func readMessages(column *table.Column, row int) (messages []transcript.Message, err error) {
	value, err := column.GetValue(row)
	if err != nil {
		return nil, err
	}
	parsed, err := fastjson.Parse(table.FormatValue(removePadding(value, column.Type)))
	if err != nil || len(parsed.GetArray()) == 0 {
		return nil, fmt.Errorf("got %s, expected a non-empty list of messages", table.QuoteValue(value))
	}
	for i, element := range parsed.GetArray() {
		decoded, err := decodeMessage(element)
		if err != nil {
			return nil, fmt.Errorf("message %d: %w", i+1, err)
		}
		messages = append(messages, decoded...)
	}
	transcript.NameToolResults(messages)
	return messages, nil
}

func decodeMessage(m *fastjson.Value) ([]transcript.Message, error) {
	role := string(m.GetStringBytes("role"))
	if role == transcript.ToolCall || role == transcript.ToolResult {
		return []transcript.Message{{
			Role: role, Content: string(m.GetStringBytes("content")), Tool: string(m.GetStringBytes("tool")),
			CallID: string(m.GetStringBytes("call_id")), IsError: m.GetBool("is_error"),
		}}, nil
	}
	if role == "" {
		return nil, fmt.Errorf("got %.60s, expected a dict with role and content", m)
	}
	for _, block := range m.GetArray("content") {
		supported := []string{"", "text", "input_text", "output_text", "thinking", "reasoning", "tool_use", "tool_result"}
		if kind := string(block.GetStringBytes("type")); !slices.Contains(supported, kind) {
			return nil, fmt.Errorf("got a block of type %q, expected text, tool calls or tool results", kind)
		}
	}
	messages := wire.ParseMessage(m)
	if len(messages) == 0 {
		return nil, fmt.Errorf("got %.60s, expected a message with content or tool calls", m)
	}
	return messages, nil
}

// readState returns the initial state of a case.
func readState(column *table.Column, row int) (any, error) {
	value, err := column.GetValue(row)
	return removePadding(value, column.Type), err
}

// removePadding returns value, of type t, without the dict keys that it has only because other rows have them.
func removePadding(value any, t table.Type) any {
	switch typed := value.(type) {
	case table.Dict:
		if t.Kind != table.Struct {
			return value
		}
		dict := make(table.Dict, 0, len(typed))
		for i, e := range typed {
			if fieldType := t.Fields[i].Type; e.Value != nil || fieldType.Kind == table.Null {
				dict = append(dict, table.Entry{Key: e.Key, Value: removePadding(e.Value, fieldType)})
			}
		}
		return dict
	case []any:
		if t.Kind != table.List {
			return value
		}
		list := make([]any, len(typed))
		for i := range typed {
			list[i] = removePadding(typed[i], *t.Elem)
		}
		return list
	}
	return value
}

// newStateColumn returns a column whose dicts have no key that is None. In a column of one dict type, a key that one
// record adds would appear in all the others, and make them differ from their expected states.
func (builder *recordBuilder) newStateColumn(getValue func(i int) (any, error)) *table.Column {
	return builder.newColumn(table.Type{Kind: table.Mixed}, func(i int) (any, error) {
		value, err := getValue(i)
		return normalizeValue(value, false), err
	})
}

// isStateLike reports whether a case column of type t may be compared with the state: it is a dict with a key of a
// state, a list if a state is, or of mixed types.
func (builder *recordBuilder) isStateLike(t table.Type) bool {
	for _, c := range builder.conversations {
		switch state := c.state.(type) {
		case []any:
			if t.Kind == table.List || t.Kind == table.Mixed {
				return true
			}
		case table.Dict:
			hasKey := func(field table.Field) bool {
				_, ok := state.Get(field.Name)
				return ok
			}
			if t.Kind == table.Mixed || slices.ContainsFunc(t.Fields, hasKey) {
				return true
			}
		}
	}
	return false
}

// addConversationColumns passes to addColumn the columns that only conversations have.
func (builder *recordBuilder) addConversationColumns(addColumn func(name string, c *table.Column) string) {
	var hasTools, hasState, hasServers, hasUser, hasMessages bool
	for _, s := range builder.experiment.compiledArms {
		if s.conversation != nil {
			hasTools = hasTools || len(s.Conversation.Tools) > 0
			hasMessages = hasMessages || s.conversation.messages != nil
			hasState = hasState || s.conversation.state != nil
			hasServers = hasServers || len(s.conversation.tools.Servers) > 0
			hasUser = hasUser || s.Conversation.User != nil
		}
	}
	if hasTools || hasUser {
		addColumn(record.StepsColumn, builder.newColumn(table.Type{Kind: table.Int}, func(i int) (any, error) {
			if builder.experiment.design.Arms[builder.experiment.getRecordKey(i).armIndex].Agent != nil {
				return nil, nil
			}
			return len(builder.getModelChain(i)), nil
		}))
	}
	if hasMessages {
		addColumn(record.OpeningLengthColumn, builder.newColumn(table.Type{Kind: table.Int}, func(i int) (any, error) {
			return builder.getConversation(i).openingLength, nil
		}))
	}
	if hasState {
		addColumn("state", builder.newStateColumn(func(i int) (any, error) { return builder.getConversation(i).state, nil }))
	}
	if hasServers {
		addColumn(record.RestartsColumn, builder.newColumn(table.Type{Kind: table.Int}, func(i int) (any, error) { return builder.getConversation(i).restartCount, nil }))
	}
	builder.addAbandonedColumns(addColumn)
	if hasUser {
		addColumn(record.SimulatedUserColumn, builder.newStringColumn(func(i int) string { return builder.getConversation(i).userName }))
		addColumn("user_input_tokens", newUserColumn(builder, table.Int, func(o *dispatch.Outcome) *int64 { return o.InputTokens }))
		addColumn("user_output_tokens", newUserColumn(builder, table.Int, func(o *dispatch.Outcome) *int64 { return o.OutputTokens }))
		addColumn("user_cost_usd", newUserColumn(builder, table.Float, func(o *dispatch.Outcome) *float64 { return o.CostUSD }))
	}
}

// addAbandonedColumns passes to addColumn the usage of the calls that restarts discarded, if there are any.
func (builder *recordBuilder) addAbandonedColumns(addColumn func(name string, c *table.Column) string) {
	hasRestarts := false
	for _, c := range builder.conversations {
		hasRestarts = hasRestarts || c.restartCount > 0
	}
	if hasRestarts {
		addColumn("abandoned_input_tokens", newAbandonedColumn(builder, table.Int, func(o *dispatch.Outcome) *int64 { return o.InputTokens }))
		addColumn("abandoned_output_tokens", newAbandonedColumn(builder, table.Int, func(o *dispatch.Outcome) *int64 { return o.OutputTokens }))
		addColumn("abandoned_cost_usd", newAbandonedColumn(builder, table.Float, func(o *dispatch.Outcome) *float64 { return o.CostUSD }))
	}
}

// newAbandonedColumn is newSumColumn for the calls that restarts discarded.
func newAbandonedColumn[T int64 | float64](builder *recordBuilder, kind table.Kind, getAmount func(*dispatch.Outcome) *T) *table.Column {
	return builder.newColumn(table.Type{Kind: kind}, func(i int) (any, error) {
		return sumAmounts(builder.getConversation(i).abandonedChain, getAmount), nil
	})
}

// newUserColumn is newSumColumn for the simulated user's calls. A cell is None if the arm has no user.
func newUserColumn[T int64 | float64](builder *recordBuilder, kind table.Kind, getAmount func(*dispatch.Outcome) *T) *table.Column {
	return builder.newColumn(table.Type{Kind: kind}, func(i int) (any, error) {
		c := builder.getConversation(i)
		if c.userName == "" {
			return nil, nil
		}
		return sumAmounts(c.userChain, getAmount), nil
	})
}
