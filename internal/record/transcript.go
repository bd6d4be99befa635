package record

import (
	"fmt"

	"evalsh/internal/table"
	"evalsh/internal/transcript"
)

func encodeTranscript(messages []transcript.Message) any {
	if messages == nil {
		return nil
	}
	list := make([]any, len(messages))
	for i, m := range messages {
		list[i] = table.Dict{
			{Key: "role", Value: m.Role},
			{Key: "content", Value: m.Content},
			{Key: "tool", Value: convertText(m.Tool)},
			{Key: "call_id", Value: convertText(m.CallID)},
			{Key: "is_error", Value: m.IsError},
			{Key: "parent", Value: convertText(m.Parent)},
		}
	}
	return list
}

// DecodeTranscript decodes a value of the transcript column. It returns nil for a nil value.
func DecodeTranscript(value any) ([]transcript.Message, error) {
	if value == nil {
		return nil, nil
	}
	list, ok := value.([]any)
	if !ok {
		return nil, fmt.Errorf("transcript: got %v, expected a list of messages", value)
	}
	messages := make([]transcript.Message, len(list))
	for i, elem := range list {
		d, ok := elem.(table.Dict)
		if !ok {
			return nil, fmt.Errorf("transcript message %d: got %v, expected a dict with role and content", i+1, elem)
		}
		messages[i] = transcript.Message{
			Role: getMember[string](d, "role"), Content: getMember[string](d, "content"), Tool: getMember[string](d, "tool"),
			CallID: getMember[string](d, "call_id"), IsError: getMember[bool](d, "is_error"), Parent: getMember[string](d, "parent"),
		}
	}
	return messages, nil
}

func getMember[T any](d table.Dict, key string) T {
	value, _ := d.Get(key)
	typed, _ := value.(T)
	return typed
}
