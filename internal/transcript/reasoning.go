// Package transcript defines the message type of requests, records and traces, and separates reasoning from answers.
package transcript

import (
	"encoding/json"
	"slices"
	"strings"
)

// delimiter is a pair of tags that encloses reasoning.
type delimiter struct{ openingTag, closingTag string }

var delimiters = []delimiter{
	{"<think>", "</think>"},
	{"<thinking>", "</thinking>"},
	{"<THINK>", "</THINK>"},
	{"<Thought>", "</Thought>"},
	{"<thought>", "</thought>"},
	{"<reasoning>", "</reasoning>"},
	{"<seed:think>", "</seed:think>"},
	{"[THINK]", "[/THINK]"},
	{"◁think▷", "◁/think▷"},
	{"<|begin_of_thought|>", "<|end_of_thought|>"},
	{"<|START_THINKING|>", "<|END_THINKING|>"},
	{"<|channel>thought", "<channel|>"},
	{"<|channel|>analysis<|message|>", "<|channel|>final<|message|>"},
}

// The labels that promptfoo writes when it joins a reply's reasoning and answer into one output.
const (
	thinkingLabel  = "Thinking: "
	redactedLabel  = "Redacted Thinking: "
	signatureLabel = "\nSignature: "
)

// SplitReasoning separates the reasoning that text contains inline from the answer, as a server with a
// reasoning parser does. Reasoning is any block in tags such as <think> or [THINK], the text before
// a closing tag whose opening tag was part of the prompt, and promptfoo's "Thinking:" prefix.
// A leading block that is never closed leaves answer empty. A tag that is quoted, or lies in a code
// block or a JSON document, is text. Without reasoning, answer is text unchanged; otherwise both
// results are trimmed. The cost is linear in len(text).
func SplitReasoning(text string) (reasoning, answer string) {
	blocks, answer := cutLabeledBlocks(text)
	if strings.Contains(answer, "<") || strings.Contains(answer, "THINK]") || strings.Contains(answer, "◁") {
		for _, d := range delimiters {
			blocks, answer = d.cutBlocks(blocks, answer)
		}
	}
	if blocks == nil {
		return "", text
	}
	for i, block := range blocks {
		blocks[i] = strings.TrimSpace(block)
	}
	return strings.TrimSpace(strings.Join(blocks, "\n")), strings.TrimSpace(answer)
}

// StartsWithReasoning reports whether text begins with an opening tag or label. It reads only the
// start of text. Where it is false, the end of text is never reasoning, unless it is a closing tag.
func StartsWithReasoning(text string) bool {
	text = strings.TrimSpace(text)
	if strings.HasPrefix(text, thinkingLabel) || strings.HasPrefix(text, redactedLabel) {
		return true
	}
	if text == "" || text[0] != '<' && text[0] != '[' && text[0] != "◁"[0] {
		return false
	}
	for _, d := range delimiters {
		if strings.HasPrefix(text, d.openingTag) {
			return true
		}
	}
	return false
}

// ContainsClosingTag reports whether text contains a tag that ends reasoning, quoted or not.
func ContainsClosingTag(text string) bool {
	return slices.ContainsFunc(delimiters, func(d delimiter) bool { return strings.Contains(text, d.closingTag) })
}

// cutLabeledBlocks removes promptfoo's prefixes from text. A signature ends a block exactly. Without
// one, the block ends at a double blank line, or else at the last blank line outside a code block.
func cutLabeledBlocks(text string) (blocks []string, answer string) {
	for {
		if rest, ok := strings.CutPrefix(text, redactedLabel); ok {
			_, text, _ = strings.Cut(rest, "\n\n")
			blocks = append(blocks, "")
			continue
		}
		rest, ok := strings.CutPrefix(text, thinkingLabel)
		if !ok {
			return blocks, text
		}
		if block, signed, ok := strings.Cut(rest, signatureLabel); ok {
			_, text, _ = strings.Cut(signed, "\n\n")
			blocks = append(blocks, block)
			continue
		}
		end := findBlockEnd(rest)
		if end < 0 {
			return blocks, text
		}
		return append(blocks, rest[:end]), rest[end:]
	}
}

// findBlockEnd returns the index at which an unsigned "Thinking:" block ends in text, or -1.
func findBlockEnd(text string) int {
	if end := strings.Index(text, "\n\n\n"); end >= 0 && strings.Count(text[:end], "```")%2 == 0 {
		return end
	}
	end, offset, fenceCount := -1, 0, 0
	for paragraph := range strings.SplitSeq(text, "\n\n") {
		offset += len(paragraph)
		fenceCount += strings.Count(paragraph, "```")
		if offset < len(text) && fenceCount%2 == 0 {
			end = offset
		}
		offset += len("\n\n")
	}
	return end
}

// cutBlocks removes d's blocks from text, and appends their contents to blocks.
func (d delimiter) cutBlocks(blocks []string, text string) (allBlocks []string, answer string) {
	if !strings.Contains(text, d.openingTag) && !strings.Contains(text, d.closingTag) || json.Valid([]byte(text)) {
		return blocks, text
	}
	closing := findTag(text, d.closingTag)
	if closing >= 0 && !strings.Contains(text[:closing], d.openingTag) {
		blocks = append(blocks, text[:closing])
		text = text[closing+len(d.closingTag):]
	}
	var output strings.Builder
	for {
		opening := findTag(text, d.openingTag)
		if opening < 0 {
			break
		}
		block, rest, closed := strings.Cut(text[opening+len(d.openingTag):], d.closingTag)
		if !closed && (output.Len() > 0 || strings.TrimSpace(text[:opening]) != "") {
			break
		}
		if before := text[:opening]; output.Len() > 0 || strings.TrimSpace(before) != "" {
			output.WriteString(before)
		}
		blocks = append(blocks, block)
		text = rest
	}
	return blocks, output.String() + text
}

// findTag returns the index of the first tag in text that is neither mentioned nor in a code block, or -1.
func findTag(text, tag string) int {
	fenceCount := 0
	for offset := 0; ; {
		distance := strings.Index(text[offset:], tag)
		if distance < 0 {
			return -1
		}
		index := offset + distance
		fenceCount += strings.Count(text[offset:index], "```")
		offset = index + len(tag)
		if fenceCount%2 == 0 && !isMention(text[:index], text[offset:]) {
			return index
		}
	}
}

// isMention reports whether a tag between before and after is quoted, or is a word of a sentence.
func isMention(before, after string) bool {
	if before == "" || after == "" {
		return false
	}
	previous := before[len(before)-1]
	if previous == '`' || previous == '"' || previous == '\'' {
		return after[0] == previous
	}
	return previous == ' ' && (strings.HasPrefix(after, " tag") || strings.HasPrefix(after, " token") ||
		strings.HasPrefix(after, " and ") || strings.HasPrefix(after, " in ") || after[0] == '.' || after[0] == ',')
}
