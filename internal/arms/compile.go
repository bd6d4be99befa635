package arms

import (
	"slices"
	"strconv"
	"strings"

	"evalsh/internal/model"
	"evalsh/internal/table"
	"evalsh/internal/template"
	"evalsh/internal/transcript"
)

// compiledArm is an arm with its templates parsed.
type compiledArm struct {
	*Arm
	system        template.Template
	calls         [][]compiledTurn
	images, files []template.Template
	placeholders  []template.Placeholder // of the cases' columns, in messages and paths
	quotedColumns []string               // in messages
	plugin        []model.File
	conversation  *compiledConversation // nil if Arm.Conversation is
}

type compiledTurn struct {
	role string
	text template.Template
}

// caseValues maps the source of each placeholder to its formatted value for one case.
type caseValues map[string]string

func (values caseValues) getValue(p template.Placeholder) string { return values[p.Source] }

func (values caseValues) countBytes() (bytes int) {
	for _, text := range values {
		bytes += len(text)
	}
	return bytes
}

func compileArm(arm *Arm, cases *table.Table) (*compiledArm, error) {
	if err := arm.Validate(); err != nil {
		return nil, err
	}
	s := &compiledArm{Arm: arm}
	var err error
	s.system, err = s.parseText(arm.System, cases, 0)
	if err != nil {
		return nil, err
	}
	for answerCount, turns := range arm.groupTurnsByCall() {
		var call []compiledTurn
		for _, turn := range turns {
			text, err := s.parseText(turn.Content, cases, answerCount)
			if err != nil {
				return nil, err
			}
			call = append(call, compiledTurn{turn.Role, text})
		}
		s.calls = append(s.calls, call)
	}
	s.images, err = s.parsePaths(arm.Images, cases)
	if err != nil {
		return nil, err
	}
	if arm.Agent != nil {
		s.files, err = s.parsePaths(arm.Agent.FilePaths, cases)
		if err != nil {
			return nil, err
		}
	}
	if err := s.compileConversation(cases); err != nil {
		return nil, err
	}
	if len(s.placeholders) == 0 {
		return s, template.CheckDoubledBraces(s.System+"\n"+s.joinTemplates(), cases)
	}
	return s, nil
}

// findAnswerIndex returns the index, among answerCount earlier answers, that name ("previous" or "stepN") references.
func findAnswerIndex(name string, answerCount int) (index int, ok bool) {
	if name == "previous" {
		return answerCount - 1, answerCount > 0
	}
	digits, isStep := strings.CutPrefix(name, "step")
	if !isStep {
		return 0, false
	}
	n, err := strconv.Atoi(digits)
	return n - 1, err == nil && n >= 1 && n <= answerCount
}

func (s *compiledArm) isPerCase() bool { return s.Agent != nil && s.Agent.PerCase }

// joinTemplates returns the unfilled templates of the arm's turns as one string.
func (s *compiledArm) joinTemplates() string {
	var parts []string
	for _, turn := range slices.Concat(s.groupTurnsByCall()...) {
		parts = append(parts, turn.Content)
	}
	return strings.Join(parts, " → ")
}

// buildMessages returns the messages of the call that follows answers.
func (s *compiledArm) buildMessages(values caseValues, answers []string) (messages []transcript.Message) {
	if s.System != "" {
		messages = append(messages, transcript.Message{Role: transcript.System, Content: s.system.FillValues(values.getValue)})
	}
	if s.isPerCase() && values[appendedSystemColumn] != "" {
		messages = append(messages, transcript.Message{Role: transcript.System, Content: values[appendedSystemColumn]})
	}
	last := len(answers)
	for i := 0; i < last && len(s.Steps) == 0; i++ {
		messages = append(s.appendTurns(messages, values, answers[:i]), transcript.Message{Role: transcript.Assistant, Content: answers[i]})
	}
	return s.appendTurns(messages, values, answers)
}

// appendTurns appends the filled turns that follow answers to messages.
func (s *compiledArm) appendTurns(messages []transcript.Message, values caseValues, answers []string) []transcript.Message {
	for _, turn := range s.calls[len(answers)] {
		messages = append(messages, transcript.Message{Role: turn.role, Content: turn.text.FillValues(func(p template.Placeholder) string {
			if i, ok := findAnswerIndex(p.Column, len(answers)); ok {
				return answers[i]
			}
			return values.getValue(p)
		})})
	}
	return messages
}

// renderPrompt returns the first turn that the model answers, filled with values.
func (s *compiledArm) renderPrompt(values caseValues) string {
	return s.calls[0][len(s.calls[0])-1].text.FillValues(values.getValue)
}

// getPromptIndex returns the index of the first prompt in the result of buildMessages.
func (s *compiledArm) getPromptIndex() int { return min(len(s.System), 1) + len(s.calls[0]) - 1 }
