package review

import (
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	"evalsh/internal/dispatch"
	"evalsh/internal/model"
	"evalsh/internal/record"
	"evalsh/internal/tablefile"
	"evalsh/internal/traces"
	"evalsh/internal/transcript"
)

// The values of the tool_use column.
const (
	noTools        = "no tools"
	usedTools      = "used tools"
	toolsUnchecked = "tool use unchecked"
)

// attempt is one reply to a packet.
type attempt struct {
	parsedReply
	reviewer, toolUse string
}

// Reviewers supplies the attempts for each packet: none, one, or a flagged attempt and its retry.
type Reviewers interface {
	collectAttempts(ctx context.Context, packets []*packet, directory Directory) ([][]attempt, error)
}

// ModelReviewer reviews each packet in a separate model call, without tools.
type ModelReviewer struct {
	Model    model.Model
	Settings model.Settings
	Send     func([]dispatch.Call) ([]dispatch.Answer, error)
}

const replyExtension, transcriptExtension = ".jsonl", ".transcript.jsonl"

// attemptSuffixes are the file name suffixes of a case's first reply and of its single retry.
var attemptSuffixes = [...]string{"", ".retry"}

// repliesDirectory contains the write-once copy of each reply.
const repliesDirectory = "replies"

// storeReply stores reply under name once, and returns an error if a different reply is stored, so that a review
// cannot be repeated until it is favorable. An empty first reply, as from a failed call, is not stored.
func storeReply(directory Directory, name string, reply []byte) error {
	storedPath := path.Join(repliesDirectory, name)
	if len(reply) == 0 && !directory.Files.Exists(directory.joinPath(storedPath)) {
		return nil
	}
	c, err := directory.writeOnce(storedPath, reply)
	if c != nil {
		return fmt.Errorf("a review is made once, and %s differs from the stored reply (%s, line %d); restore the reply or the original reviewer. "+
			"A flagged reply has one retry, as CASE.retry.jsonl", name, c.path, c.line)
	}
	return err
}

func (m ModelReviewer) collectAttempts(_ context.Context, packets []*packet, directory Directory) ([][]attempt, error) {
	attempts := make([][]attempt, len(packets))
	for attemptIndex, suffix := range attemptSuffixes {
		var packetIndices []int
		var calls []dispatch.Call
		for i, p := range packets {
			if attemptIndex == 0 || attempts[i][0].flags != nil {
				packetIndices = append(packetIndices, i)
				calls = append(calls, m.newCall(p, attemptIndex))
			}
		}
		if calls == nil {
			break
		}
		replies, err := m.Send(calls)
		if err != nil {
			return nil, err
		}
		for k, i := range packetIndices {
			if err := storeReply(directory, escapeFileName(packets[i].item)+suffix+replyExtension, []byte(replies[k].Text)); err != nil {
				return nil, err
			}
			attempts[i] = append(attempts[i], m.parseAttempt(packets[i], replies[k]))
		}
	}
	return attempts, nil
}

func (m ModelReviewer) newCall(p *packet, attemptIndex int) dispatch.Call {
	messages := []transcript.Message{{Role: transcript.System, Content: reviewerPrompt}, {Role: transcript.User, Content: p.formatMarkdown()}}
	return dispatch.Call{
		Request: model.Request{Model: m.Model, Settings: m.Settings, Messages: messages},
		Item:    p.item, Role: record.RoleReviewer, Attempt: attemptIndex,
	}
}

func (m ModelReviewer) parseAttempt(p *packet, reply dispatch.Answer) attempt {
	a := attempt{reviewer: m.Model.ID(), toolUse: noTools}
	if reply.Failure != "" {
		a.addFlag(checkFormat, "the call failed: %s", reply.Failure)
		return a
	}
	a.parsedReply = p.validateReply(reply.Text)
	if a.flags != nil && record.IsTruncated(reply.StopReason) {
		a.addFlag(checkFormat, "the reply was cut off; raise the reviewer's max_tokens, and choose another --out")
	}
	return a
}

// ExternalReplies is a directory of replies produced outside evalsh: CASE.jsonl, and CASE.retry.jsonl if that was
// flagged. Each may have a transcript, such as CASE.transcript.jsonl.
type ExternalReplies string

func (o ExternalReplies) collectAttempts(ctx context.Context, packets []*packet, directory Directory) ([][]attempt, error) {
	from := Directory{directory.Files, string(o)}
	attempts := make([][]attempt, len(packets))
	for i, p := range packets {
		for attemptIndex, suffix := range attemptSuffixes {
			stem := escapeFileName(p.item) + suffix
			if reply, err := from.readFile(stem + replyExtension); err != nil {
				return nil, err
			} else if len(reply) == 0 {
				break // shell redirection creates the file before the reviewer answers
			}
			if err := storeExternalReply(from, directory, stem); err != nil {
				return nil, err
			}
			a := readExternalReply(ctx, p, from, stem)
			if attemptIndex > 0 && attempts[i][0].flags == nil {
				a.addFlag(checkRetry, "the first reply was valid, so it may not be retried; remove %s", a.reviewer)
			}
			attempts[i] = append(attempts[i], a)
		}
	}
	return attempts, context.Cause(ctx)
}

// storeExternalReply stores an external reply and its transcript, so that a transcript with a tool call cannot be removed
// later.
func storeExternalReply(from, directory Directory, stem string) error {
	for _, name := range []string{stem + replyExtension, stem + transcriptExtension} {
		data, err := from.readFile(name)
		if err == nil {
			err = storeReply(directory, name, data)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func readExternalReply(ctx context.Context, p *packet, directory Directory, stem string) attempt {
	a := attempt{reviewer: stem + replyExtension, toolUse: toolsUnchecked}
	reply, err := tablefile.ReadText(directory.Files, directory.joinPath(a.reviewer))
	if err != nil {
		a.addFlag(checkFormat, "%v", err)
		return a
	}
	a.parsedReply = p.validateReply(string(reply))
	name := directory.joinPath(stem + transcriptExtension)
	if !directory.Files.Exists(name) {
		return a
	}
	messages, output, err := readTranscript(ctx, directory, name)
	if err != nil {
		a.addFlag(checkTranscript, "%v", err)
		return a
	}
	a.toolUse = noTools
	if index := slices.IndexFunc(messages, func(m transcript.Message) bool { return m.Role == transcript.ToolCall }); index >= 0 {
		a.toolUse = usedTools
		a.addFlag(checkTranscript, "the reviewer called the tool %s", messages[index].Tool)
	}
	if !slices.Equal(strings.Fields(output), strings.Fields(string(reply))) {
		a.addFlag(checkTranscript, "%s is not the transcript's last message, word for word", a.reviewer)
	}
	return a
}

func readTranscript(ctx context.Context, directory Directory, name string) (messages []transcript.Message, output string, err error) {
	sessions, err := traces.LoadRecords(ctx, directory.Files, name, traces.Options{Notify: func(string) {}})
	if err != nil {
		return nil, "", err
	} else if sessions.Len() != 1 {
		return nil, "", fmt.Errorf("%s: got %d conversations, expected 1", name, sessions.Len())
	}
	row, err := sessions.GetRow(0)
	if err != nil {
		return nil, "", err
	}
	if messages, err = record.DecodeTranscript(getValue(row, "transcript")); err == nil && len(messages) == 0 {
		err = fmt.Errorf("transcript %s: got 0 messages, expected at least 1", name)
	}
	return messages, getText(row, "output"), err
}
