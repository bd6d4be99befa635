package provider

import (
	"cmp"
	"encoding/base64"
	"net/url"
	"slices"
	"strings"
	"unicode"

	"evalsh/internal/model"
	"evalsh/internal/transcript"
)

// The minimum key lengths that are redacted. Local servers accept placeholder keys such as "EMPTY".
// Redacting such a word in an answer would change its score, and no real key is that short.
const (
	minKeyLengthInReply = 8
	minKeyLengthInError = 4
)

const redactedKey = "[key hidden]"

// secret contains the encodings of an API key that a server or program may echo.
type secret struct {
	length    int
	encodings []string
}

type secrets []secret

// collectSecrets returns every vendor's key and activeKey, longest first.
func (registry *Registry) collectSecrets(activeKey string) secrets {
	keys := []string{activeKey}
	for _, v := range vendors {
		for _, name := range v.KeyEnvs {
			keys = append(keys, strings.TrimSpace(registry.getenv(name)))
		}
	}
	slices.SortFunc(keys, func(a, b string) int { return cmp.Or(len(b)-len(a), cmp.Compare(a, b)) })
	var all secrets
	for _, key := range slices.Compact(keys) {
		encodings := []string{key, url.QueryEscape(key), strings.ReplaceAll(key, "/", `\/`), base64.RawStdEncoding.EncodeToString([]byte(key))}
		all = append(all, secret{len(key), slices.Compact(encodings)})
	}
	return all
}

func (s secrets) redactText(text string, minKeyLength int) string {
	for _, key := range s {
		if key.length < minKeyLength {
			break
		}
		for _, form := range key.encodings {
			text = strings.ReplaceAll(text, form, redactedKey)
		}
	}
	return text
}

func (s secrets) redactReply(r *model.Reply) {
	redact := func(texts ...*string) {
		for _, text := range texts {
			*text = s.redactText(*text, minKeyLengthInReply)
		}
	}
	redact(&r.Text, &r.Reasoning, &r.StopReason, &r.StopDetail, &r.Version, &r.Fingerprint, &r.Stream, &r.Native)
	for i := range r.Notes {
		redact(&r.Notes[i])
	}
	for _, messages := range [][]transcript.Message{r.Transcript, r.ToolCalls} {
		for i := range messages {
			m := &messages[i]
			redact(&m.Content, &m.Tool, &m.CallID, &m.Parent)
		}
	}
	for i := range r.Files {
		f := &r.Files[i]
		redact(&f.Path)
		if !f.IsOmitted {
			f.Data = []byte(s.redactText(string(f.Data), minKeyLengthInReply))
		}
	}
}

const maxMessageBytes = 1000

// sanitizeMessage truncates message and replaces white space and control characters by single spaces. Keys
// must be redacted first, because a truncated key would not match.
func sanitizeMessage(message string) string {
	if len(message) > maxMessageBytes {
		message = message[:maxMessageBytes] + "…"
	}
	words := strings.FieldsFunc(strings.ToValidUTF8(message, ""), func(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) })
	return strings.Join(words, " ")
}
