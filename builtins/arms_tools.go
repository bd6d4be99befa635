package builtins

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"go.starlark.net/starlark"

	"evalsh/internal/arms"
	"evalsh/internal/model"
	"evalsh/internal/table"
	"evalsh/internal/tool"
)

const (
	conversationParameters = `tools = [], max_steps = 20, state = None, user = None, messages = None, sandbox = None, sandbox_files = [], sandbox_timeout = 60, max_result_bytes = 65536`
	conversationHelp       = "- `tools`: the tools that the model may call, from `define_tool` or `connect_mcp`. With a `sandbox`, they may " +
		"include `\"bash\"` and `\"python\"`.\n" +
		"- `max_steps`: the maximum number of calls to the model in a conversation with tools or a user.\n" +
		"- `state`: the name of a column. Each record gets its own copy of the value, which tool functions can change. The final value " +
		"is the record's `state`.\n" +
		"- `user`: a result of `simulate_user`, which replies to the model. Without a prompt, it also writes the first message.\n" +
		"- `messages`: the name of a column of chat messages, which open the conversation. A prompt is then optional, and follows them.\n" +
		"- `sandbox`: a result of `create_sandbox`, or `\"none\"` for no isolation. Each record gets its own.\n" +
		"- `sandbox_files`: more files to copy into the sandbox. Their paths may contain `{column}`.\n" +
		"- `sandbox_timeout`: the time limit of one call of `\"bash\"` or `\"python\"`, in seconds.\n" +
		"- `max_result_bytes`: the maximum total size of the tool results of one step. Longer results are truncated."
)

func init() {
	declareBuiltin(builtin{
		Signature: `define_tool(function, description, parameters = {}, name = None, final = False)`,
		Help: "Returns a tool that the model of an `arm` can call.\n\n" +
			"- `function`: receives the model's arguments as keywords, and the record's `state` if it has a parameter of that name. A " +
			"string result is sent unchanged, and any other as JSON. With `None`, a call of the tool is the model's answer, and ends the " +
			"conversation.\n" +
			"- `description`: the text that the model reads.\n" +
			"- `parameters`: a dict from each parameter's name to a JSON type, such as `\"string\"`, or to a JSON Schema. A parameter is " +
			"optional if `function` or its schema has a default for it. A complete JSON Schema of type `\"object\"` is also accepted.\n" +
			"- `name`: the tool's name. The default is the name of `function`.\n" +
			"- `final`: whether a successful call ends the conversation, as for a tool that submits an answer.",
		Example: `def cancel_order(order_id, state):
    if order_id not in state["orders"]:
        fail("no order " + order_id)
    state["orders"][order_id] = "cancelled"
    return {"ok": True}

cancel = define_tool(cancel_order, "Cancels an order.", parameters = {"order_id": "string"})
support = arm("{opening}", tools = [cancel], state = "database")`,
		Notes: "`fail` and invalid arguments go to the model as a tool error. Any other error stops the plan. A replay runs the function " +
			"again, so its result must depend only on its arguments and `state`.",
	}, defineTool)

	declareBuiltin(builtin{
		Signature: `simulate_user(model, instructions, max_turns = 10)`,
		Help: "Returns a user for `arm`: a second model that replies to the arm's model until it ends the conversation.\n\n" +
			"- `model`: a result of `model`, or a `\"vendor/name\"` string.\n" +
			"- `instructions`: a template that says who the user is and what they want. The arm's model never sees it.\n" +
			"- `max_turns`: the maximum number of the user's messages.",
		Example: `customer = simulate_user("anthropic/claude-haiku-4-5", "You want {goal}.", max_turns = 5)
support = arm("{opening}", user = customer)`,
		Notes: "The user sees only the text of the conversation, and ends it by writing `###STOP###`. Its calls have the role `user` in `spend`.",
	}, func(_ *call, a struct {
		Model        modelArg
		Instructions string
		MaxTurns     int
	}) (any, error) {
		user := &arms.User{Model: a.Model.Model, Instructions: a.Instructions, MaxTurns: a.MaxTurns}
		return &opaqueValue{kind: "user", value: user}, user.Validate()
	})
}

func defineTool(_ *call, a struct {
	Function    starlark.Value
	Description string
	Parameters  table.Dict
	Name        string
	Final       bool
}) (any, error) {
	function, isFunction := a.Function.(*starlark.Function)
	switch {
	case !isFunction && a.Function != starlark.None:
		return nil, fmt.Errorf("function: %w", newTypeError(a.Function, "a def, a lambda or None"))
	case a.Name == "" && (!isFunction || function.Name() == "lambda"):
		return nil, errors.New("name: got None, expected a name for a tool whose function is a lambda or None")
	case a.Name == "":
		a.Name = function.Name()
	}
	signature := inspectFunction(function)
	schema, err := buildParameterSchema(a.Parameters, signature)
	if err != nil {
		return nil, fmt.Errorf("parameters: %w", err)
	}
	t, err := tool.New(model.Tool{Name: a.Name, Description: a.Description, Parameters: json.RawMessage(table.FormatValue(schema))})
	if err != nil {
		return nil, err
	}
	if isFunction {
		t.Function = &toolFunction{function: function, signature: signature, schema: schema}
		t.UsesState = signature.hasState
		t.FunctionID = function
		t.IsFinal = a.Final
		err = signature.checkSchema(schema)
	}
	return &opaqueValue{kind: "tool", value: t, attributes: table.Dict{{Key: "name", Value: a.Name}}}, err
}

// buildParameterSchema returns parameters as a JSON Schema of type "object", unless it is one.
func buildParameterSchema(parameters table.Dict, signature functionSignature) (table.Dict, error) {
	if kind, _ := parameters.Get("type"); kind == "object" && getDict(parameters, "properties") != nil {
		return parameters, nil
	}
	properties, required := table.Dict{}, []any{}
	for _, parameter := range parameters {
		schema, isSchema := parameter.Value.(table.Dict)
		if typeName, isName := parameter.Value.(string); isName {
			schema = table.Dict{{Key: "type", Value: typeName}}
		} else if !isSchema {
			return nil, fmt.Errorf("%s: got %s, expected a JSON type such as \"string\", or a JSON Schema", parameter.Key, table.QuoteValue(parameter.Value))
		}
		if kind, _ := schema.Get("type"); kind == "array" && len(schema) == 1 {
			schema = append(schema, table.Entry{Key: "items", Value: table.Dict{}}) // OpenAI rejects an array without items
		}
		properties = append(properties, table.Entry{Key: parameter.Key, Value: schema})
		if _, hasDefault := schema.Get("default"); !hasDefault && !slices.Contains(signature.optionalNames, parameter.Key) {
			required = append(required, parameter.Key)
		}
	}
	return table.Dict{
		{Key: "type", Value: "object"}, {Key: "properties", Value: properties},
		{Key: "required", Value: required}, {Key: "additionalProperties", Value: false},
	}, nil
}

// getDict returns the member key of dict, or nil if it is not a dict.
func getDict(dict table.Dict, key string) table.Dict {
	value, _ := dict.Get(key)
	member, _ := value.(table.Dict)
	return member
}

// toolArg unpacks an element of arm's tools.
type toolArg struct {
	source      tool.Source
	sandboxTool string // a name, if source is nil
}

func (t *toolArg) Unpack(value starlark.Value) error {
	if name, ok := value.(starlark.String); ok {
		t.sandboxTool = string(name)
		return nil
	}
	return unpackNative(value, &t.source, `a result of define_tool or connect_mcp, "bash" or "python"`)
}

type userArg struct{ user *arms.User }

func (u *userArg) Unpack(value starlark.Value) error {
	return unpackNative(value, &u.user, "a result of simulate_user")
}

type conversationArgs struct {
	Tools                    []toolArg
	MaxSteps, MaxResultBytes int
	State, Messages          string
	User                     userArg
	Sandbox                  sandboxArg
	SandboxFiles             []string
	SandboxTimeout           arms.Seconds
}

// buildConversation returns nil if no argument requires a conversation.
func (a conversationArgs) buildConversation() (*arms.Conversation, error) {
	sources, err := a.buildToolSources()
	if err != nil {
		return nil, err
	}
	if len(a.Tools) == 0 && a.User.user == nil && a.State+a.Messages == "" {
		return nil, nil
	}
	return &arms.Conversation{
		Tools: sources, User: a.User.user, StateColumn: a.State, MessagesColumn: a.Messages, MaxSteps: a.MaxSteps, MaxResultBytes: a.MaxResultBytes,
	}, nil
}

func (a conversationArgs) buildToolSources() (sources []tool.Source, err error) {
	usesSandbox := slices.ContainsFunc(a.Tools, func(t toolArg) bool { return t.source == nil })
	var server *tool.Server
	switch {
	case usesSandbox && a.Sandbox.config == nil:
		return nil, errors.New(`sandbox: got None, expected create_sandbox() for the tools "bash" and "python"`)
	case !usesSandbox && (a.Sandbox.config != nil || len(a.SandboxFiles) > 0):
		return nil, errors.New(`tools: got neither "bash" nor "python", expected one to use the sandbox; for an agent, pass sandbox to agents.command`)
	case usesSandbox:
		timeout, err := a.SandboxTimeout.ToDuration()
		if err != nil {
			return nil, fmt.Errorf("sandbox_%w", err)
		}
		server = tool.NewSandboxServer(*a.Sandbox.config, a.SandboxFiles, timeout)
	}
	for _, t := range a.Tools {
		if t.source == nil {
			t.source, err = tool.NewSandboxTool(server, t.sandboxTool)
			if err != nil {
				return nil, fmt.Errorf("tools: %w", err)
			}
		}
		sources = append(sources, t.source)
	}
	return sources, nil
}
