package transcript

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"slices"
)

// The values of Message.Role.
const (
	System     = "system"
	User       = "user"
	Assistant  = "assistant"
	Reasoning  = "reasoning"
	ToolCall   = "tool_call"
	ToolResult = "tool_result"
)

// Message is one block of a conversation: a text, a tool call or a tool result. Its JSON encoding is part of the store
// format.
type Message struct {
	Role    string  `json:"role"`
	Content string  `json:"content,omitempty"` // for a tool call, its input as compact JSON
	Images  []Image `json:"-"`                 // sent before Content; only in a user message of a request
	Tool    string  `json:"tool,omitempty"`
	CallID  string  `json:"call_id,omitempty"` // joins a tool result to its call
	IsError bool    `json:"is_error,omitempty"`
	Parent  string  `json:"parent,omitempty"` // the CallID of the tool call that started this subagent

	// Native is set on the first message of a model's turn, by BuildTurn. It is a JSON array of the turn's blocks in the
	// vendor's format, with signatures and encrypted reasoning, and is valid only in a request to the same model.
	Native string `json:"-"`
	// IsCacheBreakpoint is set while a request is encoded, on the last message of a prefix that the vendor should cache.
	IsCacheBreakpoint bool `json:"-"`
}

// Image is an encoded image in a user message.
type Image struct {
	MediaType string
	Data      []byte
}

// NewImage detects the media type of data. It returns an error unless every vendor accepts that type.
func NewImage(data []byte) (Image, error) {
	mediaType := http.DetectContentType(data)
	if !slices.Contains([]string{"image/png", "image/jpeg", "image/gif", "image/webp"}, mediaType) {
		return Image{}, fmt.Errorf("got %s, expected a PNG, JPEG, GIF or WebP image", mediaType)
	}
	return Image{MediaType: mediaType, Data: data}, nil
}

// EncodeBase64 returns i.Data in standard base64.
func (i Image) EncodeBase64() string { return base64.StdEncoding.EncodeToString(i.Data) }
