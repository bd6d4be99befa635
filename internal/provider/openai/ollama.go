package openai

import (
	"fmt"
	"unicode"

	"evalsh/internal/model"
)

// ollamaFingerprint identifies Ollama when it is addressed as openai/NAME.
const ollamaFingerprint = "fp_ollama"

// checkTruncation returns an error if reply comes from Ollama and its input token count
// shows that the server discarded part of r's prompt, which Ollama does not report.
func (c *client) checkTruncation(r *model.Request, reply *model.Reply) error {
	if reply.Usage.Input == nil || (!c.connection.Vendor.TruncatesPrompts && reply.Fingerprint != ollamaFingerprint) {
		return nil
	}
	var byteCount, minTokens int64
	for _, message := range r.Messages {
		// Chat templates strip reasoning from assistant messages.
		if !message.IsModelOutput() {
			byteCount += int64(len(message.Content))
			minTokens += estimateMinTokens(message.Content)
		}
	}
	if !isTruncated(*reply.Usage.Input, minTokens) {
		return nil
	}
	return &model.Error{Kind: model.KindFailed, IsBilled: true, PartialReply: reply, Message: fmt.Sprintf(
		"Ollama truncated the prompt to its context length: got input_tokens %d for %d bytes; raise OLLAMA_CONTEXT_LENGTH, then use --retry-failed",
		*reply.Usage.Input, byteCount)}
}

// isTruncated compares inputTokens with minTokens. Ollama retains the whole context
// or half of it, plus a few tokens, so weaker evidence suffices near a multiple of 1024.
func isTruncated(inputTokens, minTokens int64) bool {
	const contextUnit = 1024
	if inputTokens >= contextUnit-1 && (inputTokens+1)%contextUnit <= 4 {
		return minTokens > inputTokens
	}
	return minTokens > contextUnit && 10*inputTokens < 9*minTokens
}

// estimateMinTokens counts the units that byte-pair tokenizers do not merge: words, groups
// of three digits, and punctuation that no letter follows. Two CJK characters count as one.
func estimateMinTokens(text string) int64 {
	const (
		space = iota
		letter
		digit
		ideograph
		punctuation
	)
	maxRunLength := [...]int{letter: 12, digit: 3, ideograph: 2, punctuation: 64}
	var tokenCount int64
	previous, runLength := space, 0
	for _, character := range text {
		class := punctuation
		switch {
		case unicode.IsSpace(character):
			previous = space
			continue
		case unicode.IsDigit(character):
			class = digit
		case unicode.In(character, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Hangul):
			class = ideograph
		case unicode.IsLetter(character), unicode.IsMark(character):
			class = letter
		}
		if class != previous || runLength == maxRunLength[class] {
			runLength = 0
			if previous != punctuation || (class != letter && class != ideograph) {
				tokenCount++
			}
		}
		previous = class
		runLength++
	}
	return tokenCount
}
