package conversation

import (
	"hash/crc32"
	"strings"

	"evalsh/internal/dispatch"
	"evalsh/internal/model"
	"evalsh/internal/record"
	"evalsh/internal/transcript"
)

// These strings are part of the keys of recorded calls.
const (
	stopMarker   = "###STOP###"
	userProtocol = "You play the user in a conversation with an assistant. Write only the user's next message. Do not invent facts " +
		"that your instructions do not give. When your goal is met or cannot be met, reply with only " + stopMarker + ".\n\nYour instructions:\n"
	// userGreeting is the first message of the simulated user's request, since most APIs require a user message first.
	userGreeting = "Hello. How can I help you?"
)

// User is a model that writes the user's messages.
type User struct {
	Model        model.Model
	Settings     model.Settings
	Instructions string
	MaxTurns     int // the maximum number of its calls
}

// buildUserCall returns the simulated user's call after messages. Its request contains the text of the conversation
// with the roles swapped, and omits the system prompt, reasoning, tool calls and tool results.
func (c *Conversation) buildUserCall(messages []transcript.Message) dispatch.Call {
	user := c.config.User
	view := []transcript.Message{
		{Role: transcript.System, Content: userProtocol + user.Instructions},
		{Role: transcript.User, Content: userGreeting},
	}
	for _, m := range messages {
		role := transcript.User
		if m.Role == transcript.User {
			role = transcript.Assistant
		}
		switch last := &view[len(view)-1]; {
		case m.Role != transcript.User && m.Role != transcript.Assistant:
		case last.Role == role:
			last.Content += "\n\n" + m.Content
		default:
			view = append(view, transcript.Message{Role: role, Content: m.Content})
		}
	}
	call := c.newCall()
	// The records of two models must not share a call, whose cost would be counted twice.
	call.Vote = int(crc32.ChecksumIEEE(append(call.Request.EncodeCanonical(), call.Role...)) >> 1)
	call.Role = record.RoleUser
	call.Request = model.Request{Model: user.Model, Settings: user.Settings, Messages: view}
	return call
}

func (c *Conversation) addUserAnswer(answer *dispatch.Answer) {
	a := &c.attempt
	if answer.IsBlank {
		c.failConversation("the simulated user: " + record.EmptyOutput)
		return
	}
	c.appendMessages(transcript.Message{Role: transcript.User, Content: answer.Text})
	switch {
	case !strings.Contains(answer.Text, stopMarker):
		c.requestModelCall()
	case len(a.summary.ModelIndexes) == 0:
		c.failConversation("the simulated user ended the conversation before the model's first turn")
	default:
		a.isDone = true
	}
}
