package providertest

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/valyala/fastjson"

	"evalsh/internal/model"
	"evalsh/internal/transcript"
)

// ToolCall is a tool call in an Answer.
type ToolCall struct {
	Name string
	// Arguments is the model's text; "" means {}. If it is not a JSON object, Gemini answers MALFORMED_FUNCTION_CALL, and
	// Anthropic passes it only in a stream.
	Arguments    string
	ID           string // if "", the server assigns one
	ShouldOmitID bool   // send no ID, as Gemini 2 and some compatible servers do
}

// completeToolCalls returns a.ToolCalls with a.Tool appended and the defaults filled in.
func completeToolCalls(c Call, a Answer) []ToolCall {
	calls := slices.Clone(a.ToolCalls)
	if a.Tool != "" {
		calls = append(calls, ToolCall{Name: a.Tool, Arguments: encodeJSON(a.ToolInput)})
	}
	for i := range calls {
		call := &calls[i]
		if call.Arguments == "" || call.Arguments == "null" {
			call.Arguments = "{}"
		}
		if !call.ShouldOmitID {
			call.ID = cmp.Or(call.ID, fmt.Sprintf("call_%d_%d", c.Number, i))
		}
	}
	return calls
}

func (t ToolCall) isMalformed() bool {
	arguments, err := fastjson.Parse(t.Arguments)
	return err != nil || arguments.Type() != fastjson.TypeObject
}

// getSignature returns the thinking signature, encrypted reasoning or thought signature of the answer to c.
func getSignature(c Call) string {
	return base64.StdEncoding.EncodeToString(fmt.Appendf(nil, "signature %d.", c.Number))
}

// recordSignature stores the signature that must accompany the first tool call of a in later requests.
func (s *Server) recordSignature(c Call, a Answer) {
	if len(a.ToolCalls) == 0 || (a.ReasoningText == "" && c.API != model.Gemini) {
		return
	}
	// A scripted ID may occur in several answers.
	if id := a.ToolCalls[0].ID; id == fmt.Sprintf("call_%d_0", c.Number) {
		s.signatureByCallID.Store(id, getSignature(c))
	}
}

// checkConversation returns the vendor's reason to reject c's messages, or nil.
func (s *Server) checkConversation(c Call) error {
	var pending []transcript.Message
	for i, m := range c.Messages {
		index := slices.IndexFunc(pending, func(call transcript.Message) bool {
			return call.CallID == m.CallID && (c.API != model.Gemini || call.Tool == m.Tool)
		})
		switch {
		case m.Role == transcript.ToolResult && index < 0:
			return fmt.Errorf("tool result %q matches no tool call of the previous turn", m.CallID)
		case m.Role == transcript.ToolResult:
			pending = slices.Delete(pending, index, index+1)
		case len(pending) > 0 && (!m.IsModelOutput() || !c.Messages[i-1].IsModelOutput()):
			return fmt.Errorf("tool call %q is not followed by its result", pending[0].CallID)
		case m.Role == transcript.ToolCall:
			if err := s.checkToolCall(c, m); err != nil {
				return err
			}
			pending = append(pending, m)
		}
	}
	if len(pending) > 0 {
		return fmt.Errorf("tool call %q is not followed by its result", pending[0].CallID)
	}
	return nil
}

func (s *Server) checkToolCall(c Call, call transcript.Message) error {
	if call.CallID == "" && c.API != model.Gemini {
		return fmt.Errorf("the call of %s has no id", call.Tool)
	}
	if (c.API == model.Anthropic || c.API == model.Gemini) && (ToolCall{Arguments: call.Content}).isMalformed() {
		return fmt.Errorf("the input of tool call %q is not an object", call.CallID)
	}
	if signature, ok := s.signatureByCallID.Load(call.CallID); ok && !strings.Contains(c.RawBody, signature.(string)) {
		return fmt.Errorf("tool call %q is missing the signature of its reasoning", call.CallID)
	}
	return nil
}

// renderRejection returns an HTTP 400 answer with err as its message, in a form that each vendor's client can read.
func renderRejection(err error) Answer {
	apiError := jsonObject{"type": "invalid_request_error", "status": "INVALID_ARGUMENT", "message": err.Error()}
	return Answer{Status: http.StatusBadRequest, Body: encodeJSON(jsonObject{"error": apiError})}
}

// readTools returns the function definitions in a request of any format.
func readTools(request *fastjson.Value) (tools []model.Tool) {
	definitions := request.GetArray("tools")
	if declarations := request.GetArray("tools", "0", "functionDeclarations"); declarations != nil {
		definitions = declarations
	}
	for _, definition := range definitions {
		definition = cmp.Or(definition.Get("function"), definition)
		tool := model.Tool{Name: readString(definition, "name"), Description: readString(definition, "description")}
		if schema := cmp.Or(definition.Get("parameters"), definition.Get("input_schema"), definition.Get("parametersJsonSchema")); schema != nil {
			tool.Parameters = schema.MarshalTo(nil)
		}
		tools = append(tools, tool)
	}
	return tools
}

// readToolMessages returns the tool calls and results in a message or a Responses item.
func readToolMessages(m *fastjson.Value) (messages []transcript.Message) {
	for _, block := range slices.Concat([]*fastjson.Value{m}, m.GetArray("content"), m.GetArray("parts"), m.GetArray("tool_calls")) {
		if message := readToolBlock(block); message.Role != "" {
			messages = append(messages, message)
		}
	}
	return messages
}

func readToolBlock(block *fastjson.Value) transcript.Message {
	newCall := func(id, tool, arguments string) transcript.Message {
		return transcript.Message{Role: transcript.ToolCall, CallID: id, Tool: tool, Content: arguments}
	}
	newResult := func(id string, content *fastjson.Value, isError bool) transcript.Message {
		return transcript.Message{Role: transcript.ToolResult, CallID: id, Content: readText(content), IsError: isError}
	}
	call, response := block.Get("functionCall"), block.Get("functionResponse")
	switch kind := readString(block, "type"); {
	case kind == "function":
		return newCall(readString(block, "id"), readString(block, "function", "name"), readString(block, "function", "arguments"))
	case kind == "function_call":
		return newCall(readString(block, "call_id"), readString(block, "name"), readString(block, "arguments"))
	case kind == "tool_use":
		return newCall(readString(block, "id"), readString(block, "name"), fmt.Sprint(block.Get("input")))
	case call != nil:
		return newCall(readString(call, "id"), readString(call, "name"), fmt.Sprint(call.Get("args")))
	case readString(block, "role") == "tool":
		return newResult(readString(block, "tool_call_id"), block.Get("content"), false)
	case kind == "function_call_output":
		return newResult(readString(block, "call_id"), block.Get("output"), false)
	case kind == "tool_result":
		return newResult(readString(block, "tool_use_id"), block.Get("content"), block.GetBool("is_error"))
	case response != nil:
		failure := response.Get("response", "error")
		result := newResult(readString(response, "id"), cmp.Or(failure, response.Get("response", "output")), failure != nil)
		result.Tool = readString(response, "name")
		return result
	}
	return transcript.Message{}
}
