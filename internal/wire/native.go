package wire

import (
	"cmp"
	"encoding/json/jsontext"
	"slices"
	"strings"

	"github.com/valyala/fastjson"

	"evalsh/internal/transcript"
)

// This file builds Response.Native, whose blocks are:
//
//	Anthropic  the content blocks
//	Responses  the output items
//	Gemini     the parts
//	Chat       one object with the message's reasoning fields, and each tool call's extra_content
//
// A block must be encoded or copied before its text is read: fastjson encodes a string that it has decoded with Go's
// escapes, which are not all valid in JSON.

// encodeBlocks returns blocks as a JSON array, or "" if there are none.
func encodeBlocks(blocks []*fastjson.Value) string {
	if len(blocks) == 0 {
		return ""
	}
	encoded := []byte{'['}
	for _, block := range blocks {
		encoded = append(block.MarshalTo(encoded), ',')
	}
	encoded[len(encoded)-1] = ']'
	return strings.ToValidUTF8(string(encoded), "\uFFFD")
}

// copyValue returns a copy of v that outlives v's parser.
func copyValue(v *fastjson.Value) *fastjson.Value {
	copied, err := fastjson.ParseBytes(v.MarshalTo(nil))
	if err != nil {
		return fastjson.MustParse("null")
	}
	return copied
}

// newString returns text as a value that encodes to valid JSON.
func newString(text string) *fastjson.Value {
	quoted, _ := jsontext.AppendQuote(nil, text) // invalid UTF-8 is replaced
	return fastjson.MustParseBytes(quoted)
}

// hasText reports whether block's member is a non-empty string. It leaves the string encoded.
func hasText(block *fastjson.Value, member string) bool {
	text := block.Get(member)
	return text != nil && len(text.MarshalTo(nil)) > len(`""`)
}

// encodeContentBlocks omits empty text blocks, which Anthropic returns but does not accept.
func encodeContentBlocks(blocks []*fastjson.Value) string {
	return encodeBlocks(slices.DeleteFunc(slices.Clone(blocks), func(block *fastjson.Value) bool {
		return readString(block, "type") == "text" && !hasText(block, "text")
	}))
}

// encodeResponsesItems omits trailing reasoning items, which the API rejects without the item that follows them.
func encodeResponsesItems(items []*fastjson.Value) string {
	for len(items) > 0 && readString(items[len(items)-1], "type") == "reasoning" {
		items = items[:len(items)-1]
	}
	return encodeBlocks(items)
}

// nativeAccumulator collects the blocks of Response.Native from a stream, or from a chat message.
type nativeAccumulator struct {
	blocks    []*partialBlock
	byteCount int
}

// partialBlock is a JSON object, of which some string members are streamed as deltas.
type partialBlock struct {
	index   int
	value   *fastjson.Value
	members map[string]*strings.Builder
}

func (n *nativeAccumulator) startBlock(index int, value *fastjson.Value) {
	block := &partialBlock{index: index, value: copyValue(value), members: map[string]*strings.Builder{}}
	n.blocks = append(n.blocks, block)
	n.byteCount += len(block.value.MarshalTo(nil))
}

// getLastBlock returns the latest block if it has index, and otherwise nil.
func (n *nativeAccumulator) getLastBlock(index int) *partialBlock {
	if len(n.blocks) == 0 || n.blocks[len(n.blocks)-1].index != index {
		return nil
	}
	return n.blocks[len(n.blocks)-1]
}

// appendMembers appends the named string members of delta to those of block.
func (n *nativeAccumulator) appendMembers(block *partialBlock, delta *fastjson.Value, names ...string) {
	for _, name := range names {
		piece := readString(delta, name)
		if piece == "" {
			continue
		}
		if block.members[name] == nil {
			block.members[name] = new(strings.Builder)
			block.members[name].WriteString(readString(block.value, name))
		}
		block.members[name].WriteString(piece)
		n.byteCount += len(piece)
	}
}

func (n *nativeAccumulator) addAnthropicDelta(index int, delta *fastjson.Value) {
	for _, block := range slices.Backward(n.blocks) {
		if block.index == index {
			n.appendMembers(block, delta, "text", "thinking", "signature", "partial_json")
			return
		}
	}
}

// addGeminiParts concatenates consecutive parts that contain only text, and appends every other part unchanged.
func (n *nativeAccumulator) addGeminiParts(parts []*fastjson.Value) {
	const textIndex, otherIndex = 0, 1
	for _, part := range parts {
		switch last := n.getLastBlock(textIndex); {
		case part.GetObject() == nil:
		case part.GetObject().Len() > 1 || !part.Exists("text"):
			n.startBlock(otherIndex, part)
		case last != nil:
			n.appendMembers(last, part, "text")
		case hasText(part, "text"):
			n.startBlock(textIndex, part)
		}
	}
}

// addReasoningDetails concatenates the deltas of OpenRouter's reasoning_details. Encrypted details are not split into
// deltas.
func (n *nativeAccumulator) addReasoningDetails(details []*fastjson.Value) {
	for _, detail := range details {
		last := n.getLastBlock(detail.GetInt("index"))
		if last == nil || detail.Exists("data") || readString(last.value, "type") != readString(detail, "type") {
			n.startBlock(detail.GetInt("index"), detail)
		} else {
			n.appendMembers(last, detail, "text", "summary", "signature")
		}
	}
}

func (n *nativeAccumulator) buildBlocks() []*fastjson.Value {
	values := make([]*fastjson.Value, len(n.blocks))
	for i, block := range n.blocks {
		for _, name := range []string{"text", "summary", "thinking", "signature"} {
			if text := block.members[name]; text != nil {
				block.value.Set(name, newString(text.String()))
			}
		}
		if input := block.members["partial_json"]; input != nil {
			arguments := transcript.Message{Content: input.String()}
			if value, err := fastjson.ParseBytes(arguments.EncodeArguments()); err == nil {
				block.value.Set("input", value)
			}
		}
		values[i] = block.value
	}
	return values
}

// chatNative contains the fields of a chat message that compatible servers require with its tool calls in later
// requests.
type chatNative struct {
	reasoningField string   // "reasoning_content" or "reasoning", whichever the server uses
	details        string   // OpenRouter's reasoning_details, as a JSON array
	callExtras     []string // each tool call's extra_content as JSON, or ""; it contains Gemini's thought signature
}

func detectReasoningField(message *fastjson.Value) string {
	for _, name := range []string{"reasoning_content", "reasoning"} {
		if len(message.GetStringBytes(name)) > 0 {
			return name
		}
	}
	return ""
}

func (c chatNative) encodeJSON(reasoning string) string {
	var members []string
	if c.reasoningField != "" {
		members = append(members, `"`+c.reasoningField+`":`+newString(reasoning).String())
	}
	if c.details != "" {
		members = append(members, `"reasoning_details":`+c.details)
	}
	if cmp.Or(c.callExtras...) != "" {
		extras := make([]string, len(c.callExtras))
		for i, extra := range c.callExtras {
			extras[i] = cmp.Or(extra, "null")
		}
		members = append(members, `"call_extras":[`+strings.Join(extras, ",")+"]")
	}
	if len(members) == 0 {
		return ""
	}
	return "[{" + strings.Join(members, ",") + "}]"
}
