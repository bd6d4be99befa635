package arms

import (
	"fmt"
	"slices"
	"strings"

	"evalsh/internal/model"
	"evalsh/internal/table"
	"evalsh/internal/textfmt"
)

// describeTools returns the line of the preview that names the arm's tools, or "" if it has none.
func (s *compiledArm) describeTools() string {
	if len(s.listToolDefinitions()) == 0 {
		return ""
	}
	return "    tools: " + textfmt.TruncateBytes(s.conversation.tools.JoinNames(), 4*maxPreviewLength) + "\n"
}

// insertOpeningPreview adds the opening that no template supplies to the quoted messages of the preview.
func (s *compiledArm) insertOpeningPreview(messages []string) []string {
	c := s.Conversation
	if c != nil && c.MessagesColumn != "" {
		messages = slices.Insert(messages, min(len(s.System), 1), "the messages in "+quotePreview(c.MessagesColumn))
	}
	if c != nil && c.User != nil {
		messages = append(messages, "a simulated user, "+textfmt.EscapeControl(c.User.String()))
	}
	return messages
}

func (s *compiledArm) listToolDefinitions() []model.Tool {
	if s.conversation == nil {
		return nil
	}
	return s.conversation.tools.Definitions
}

// describeConversationDifference returns the changes from the tools, user and limits of a to those of b.
func describeConversationDifference(a, b *compiledArm) (changes []string) {
	beforeAttributes, afterAttributes := a.listConversationAttributes(), b.listConversationAttributes()
	for _, before := range beforeAttributes {
		index := slices.IndexFunc(afterAttributes, func(after attribute) bool { return after.name == before.name })
		if index >= 0 && afterAttributes[index].text != before.text {
			changes = append(changes, before.name+" "+describeChange(before.text, afterAttributes[index].text))
		}
	}
	for _, definition := range a.listToolDefinitions() {
		if b.conversation != nil && !a.conversation.tools.FindTool(definition.Name).HasSameImplementation(b.conversation.tools.FindTool(definition.Name)) {
			changes = append(changes, "tool "+definition.Name+" has another implementation")
		}
	}
	return changes
}

// listConversationAttributes returns the attributes of the conversation. It omits those that cannot be compared with
// every arm: the limits of an arm without a conversation, and the tools that the arm lacks.
func (s *compiledArm) listConversationAttributes() []attribute {
	c := s.Conversation
	if c == nil {
		c = new(Conversation)
	}
	var names []string
	var attributes []attribute
	for _, definition := range s.listToolDefinitions() {
		names = append(names, definition.Name)
		attributes = append(attributes,
			attribute{"description of " + definition.Name, definition.Description},
			attribute{"parameters of " + definition.Name, string(definition.Parameters)})
	}
	user := ""
	if c.User != nil {
		user = c.User.String()
		attributes = append(attributes, attribute{"user's instructions", c.User.Instructions}, attribute{"user's max_turns", fmt.Sprint(c.User.MaxTurns)},
			attribute{"user's settings", table.FormatValue(encodeSettings(c.User.Model.Settings))})
	}
	if s.Conversation != nil {
		attributes = append(attributes, attribute{"max_steps", fmt.Sprint(c.MaxSteps)}, attribute{"max_result_bytes", fmt.Sprint(c.MaxResultBytes)})
	}
	return append([]attribute{{"tools", strings.Join(names, ", ")}, {"user", user}, {"state", c.StateColumn}, {"messages", c.MessagesColumn}}, attributes...)
}
