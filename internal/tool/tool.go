// Package tool defines the tools that a model may call: functions of the plan, and the tools of stateful servers.
package tool

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"

	"evalsh/internal/model"
	"evalsh/internal/suggest"
)

// Result is what a tool call returns to the model.
type Result struct {
	Text    string
	IsError bool
}

// NewErrorResult returns a Result with IsError set.
func NewErrorResult(format string, args ...any) Result {
	return Result{Text: fmt.Sprintf(format, args...), IsError: true}
}

// Function is a deterministic implementation of a tool, whose results are not recorded.
type Function interface {
	// CallFunction computes a result from validated JSON arguments and the record's state, which is a table value. It
	// returns the next state and does not modify state. An error stops the plan.
	CallFunction(ctx context.Context, arguments string, state any) (result Result, nextState any, err error)
}

// Tool is a definition with its implementation. If Function and Server are both nil, a call is the model's answer.
type Tool struct {
	Definition model.Tool
	Function   Function
	FunctionID any  // comparable, and equal for tools that wrap the same function
	IsFinal    bool // a result that is not an error ends the conversation
	UsesState  bool // Function requires a state
	Server     *Server
	RemoteName string // the name of the tool on Server

	schema *jsonschema.Resolved // nil if Server validates the arguments
}

// New returns a tool without an implementation, which validates arguments against definition.Parameters.
func New(definition model.Tool) (*Tool, error) {
	if err := definition.Validate(); err != nil {
		return nil, err
	}
	var schema jsonschema.Schema
	if err := json.Unmarshal(definition.Parameters, &schema); err != nil {
		return nil, fmt.Errorf("parameters: invalid JSON Schema: %w", err)
	}
	if err := checkTypeNames(&schema); err != nil {
		return nil, fmt.Errorf("parameters: %w", err)
	}
	resolved, err := schema.Resolve(nil)
	if err != nil {
		return nil, fmt.Errorf("parameters: invalid JSON Schema: %w", err)
	}
	return &Tool{Definition: definition, schema: resolved}, nil
}

// checkTypeNames returns an error for a misspelled type, which would make the validator reject every call.
func checkTypeNames(schema *jsonschema.Schema) error {
	if schema == nil {
		return nil
	}
	known := []string{"string", "integer", "number", "boolean", "array", "object", "null"}
	for _, name := range append(slices.Clone(schema.Types), schema.Type) {
		if name != "" && !slices.Contains(known, name) {
			return suggest.NewUnknownError("JSON type", name, known)
		}
	}
	children := slices.Concat(schema.AnyOf, schema.OneOf, schema.AllOf, schema.PrefixItems)
	children = append(children, schema.Items, schema.AdditionalProperties)
	for _, property := range schema.Properties {
		children = append(children, property)
	}
	for _, child := range children {
		if err := checkTypeNames(child); err != nil {
			return err
		}
	}
	return nil
}

func (t *Tool) String() string { return t.Definition.Name }

// IsAnswer reports whether a call of t ends the conversation.
func (t *Tool) IsAnswer() bool { return t.Function == nil && t.Server == nil }

// HasSameImplementation reports whether t and other run the same function or server. It is true if other is nil.
func (t *Tool) HasSameImplementation(other *Tool) bool {
	switch {
	case other == nil:
		return true
	case t.Server == nil || other.Server == nil:
		return t.Server == other.Server && t.FunctionID == other.FunctionID && t.IsFinal == other.IsFinal
	}
	return t.Server.Identity == other.Server.Identity && slices.Equal(t.Server.FilePaths, other.Server.FilePaths)
}

// GetServer implements Source.
func (t *Tool) GetServer() *Server { return t.Server }

// ListTools makes t a Source of itself.
func (t *Tool) ListTools(ListingReader) ([]*Tool, error) { return []*Tool{t}, nil }

// ValidateArguments returns an error, addressed to the model, unless arguments is a JSON object that satisfies the schema.
func (t *Tool) ValidateArguments(arguments string) error {
	var value any
	if err := json.Unmarshal([]byte(arguments), &value); err != nil {
		return errors.New("the arguments are not valid JSON") // without err, which depends on the Go release
	}
	if _, isObject := value.(map[string]any); !isObject {
		return errors.New("the arguments are not a JSON object")
	}
	if t.schema == nil {
		return nil
	}
	if err := t.schema.Validate(value); err != nil {
		return describeViolations(t.schema.Schema(), value.(map[string]any))
	}
	return nil
}

// Source is an element of an arm's tools: one tool, or a server that lists its own.
type Source interface {
	// GetServer returns the server of the tools, or nil if they have none.
	GetServer() *Server
	// ListTools returns the tools in the order in which they are sent to the model.
	ListTools(readListing ListingReader) ([]*Tool, error)
}

// ListingReader returns the recorded result of server.FetchListing, or "" in a dry run that has none.
type ListingReader func(server *Server) (listing string, err error)

// Set is the tools of one arm.
type Set struct {
	Definitions []model.Tool
	Servers     []*Server // distinct
	tools       []*Tool
}

// NewSet returns the tools of sources, or an error if two have the same name.
func NewSet(sources []Source, readListing ListingReader) (*Set, error) {
	set := new(Set)
	for _, source := range sources {
		tools, err := source.ListTools(readListing)
		if err != nil {
			return nil, err
		}
		for _, t := range tools {
			if set.FindTool(t.Definition.Name) != nil {
				return nil, fmt.Errorf("tools: got two tools named %q, expected distinct names; set name in define_tool, or tools in connect_mcp", t)
			}
			set.tools = append(set.tools, t)
			set.Definitions = append(set.Definitions, t.Definition)
			if t.Server != nil && !slices.Contains(set.Servers, t.Server) {
				set.Servers = append(set.Servers, t.Server)
			}
		}
	}
	return set, nil
}

// FindTool returns the tool with the given name, or nil.
func (s *Set) FindTool(name string) *Tool {
	for _, t := range s.tools {
		if t.Definition.Name == name {
			return t
		}
	}
	return nil
}

// JoinNames returns the names of the tools, separated by commas.
func (s *Set) JoinNames() string {
	names := make([]string, len(s.tools))
	for i, t := range s.tools {
		names[i] = t.Definition.Name
	}
	return strings.Join(names, ", ")
}
