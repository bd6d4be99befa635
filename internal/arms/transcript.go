package arms

import (
	"slices"
	"strings"
	"unicode/utf8"

	"evalsh/internal/dispatch"
	"evalsh/internal/model"
	"evalsh/internal/record"
	"evalsh/internal/table"
	"evalsh/internal/tool"
	"evalsh/internal/transcript"
	"evalsh/internal/wire"
)

func encodeTranscript(messages []transcript.Message) any {
	value, _ := (&record.Record{Transcript: messages}).ToRow().Get("transcript")
	return value
}

func inferType(example any) table.Type {
	column, _ := table.FromValues([]any{example}) // every example is a valid cell
	return column.Type
}

func getTranscriptType() table.Type {
	return inferType(encodeTranscript([]transcript.Message{{Tool: "some", CallID: "some", Parent: "some"}}))
}

func getFilesType() table.Type { return inferType([]any{encodeFile(model.File{})}) }

// buildTranscript returns the messages of every step of record i, in order.
func (builder *recordBuilder) buildTranscript(i int) (any, error) {
	if builder.conversations[i] != nil {
		summary, err := builder.replayConversation(i)
		return encodeTranscript(summary.Messages), err
	}
	key := builder.experiment.getRecordKey(i)
	arm := builder.experiment.compiledArms[key.armIndex]
	v, err := builder.experiment.readCaseValues(key.caseIndex)
	if err != nil {
		return nil, err
	}
	var messages []transcript.Message
	var answerTexts []string
	requestMessages := arm.buildMessages(v, nil)
	for step, outcome := range builder.answers.GetChain(i) {
		if step > 0 {
			requestMessages = arm.appendTurns(nil, v, answerTexts)
		}
		for _, m := range requestMessages {
			messages = append(messages, transcript.Message{Role: m.Role, Content: m.Content})
		}
		answer, err := builder.answers.ReadAnswer(&outcome)
		if err != nil {
			return nil, err
		}
		messages = append(messages, getAnswerMessages(arm.Agent, &answer)...)
		answerTexts = append(answerTexts, answer.Text)
	}
	return encodeTranscript(messages), nil
}

func getAnswerMessages(agent *Agent, answer *dispatch.Answer) (messages []transcript.Message) {
	if agent != nil && agent.Kind == model.ClaudeCode {
		// A truncated stream still yields its complete messages.
		if session, _ := wire.ReadSession(strings.NewReader(answer.Stream)); len(session.Transcript) > 0 {
			return session.Transcript
		}
	}
	if answer.Reasoning != "" {
		messages = append(messages, transcript.Message{Role: transcript.Reasoning, Content: answer.Reasoning})
	}
	if answer.Text != "" {
		messages = append(messages, transcript.Message{Role: transcript.Assistant, Content: answer.Text})
	}
	return append(messages, answer.ToolCalls...)
}

func (builder *recordBuilder) getTrace(i int) (any, error) {
	answer, err := builder.answers.GetAnswer(i)
	if answer.Stream == "" {
		return nil, err
	}
	return answer.Stream, err
}

// hasFiles reports whether the arm has a working directory, whose changes the last call of a record lists.
func (s *compiledArm) hasFiles() bool {
	return s.Agent != nil || s.conversation != nil && slices.ContainsFunc(s.conversation.tools.Servers, func(server *tool.Server) bool { return server.HasFiles })
}

func (builder *recordBuilder) getFiles(i int) (any, error) {
	if !builder.experiment.compiledArms[builder.experiment.getRecordKey(i).armIndex].hasFiles() {
		return nil, nil
	}
	answer, err := builder.answers.GetAnswer(i)
	files := make([]any, len(answer.Files))
	for k, file := range answer.Files {
		files[k] = encodeFile(file)
	}
	return files, err
}

// encodeFile returns a cell of the files column. Its content is None if file is not UTF-8 or was omitted for its size.
func encodeFile(file model.File) table.Dict {
	var content any
	if !file.IsOmitted && utf8.Valid(file.Data) {
		content = string(file.Data)
	}
	return table.Dict{{Key: "path", Value: file.Path}, {Key: "content", Value: content}, {Key: "changed", Value: file.IsChanged}}
}
