package builtins

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"go.starlark.net/starlark"

	"evalsh/internal/table"
	"evalsh/internal/tablefile"
	"evalsh/internal/tool"
)

const stateParameter = "state"

var errEffectInTool = errors.New("a tool function cannot write files or call models, because a replay runs it again")

// functionSignature is the parameters of a Starlark function. required and optional omit state.
type functionSignature struct {
	requiredNames, optionalNames []string
	hasState, hasKwargs          bool
}

// inspectFunction returns the signature of function, which may be nil.
func inspectFunction(function *starlark.Function) (signature functionSignature) {
	if function == nil {
		return signature
	}
	namedCount := function.NumParams()
	if function.HasVarargs() {
		namedCount--
	}
	signature.hasKwargs = function.HasKwargs()
	if signature.hasKwargs {
		namedCount--
	}
	for i := range namedCount {
		switch name, _ := function.Param(i); {
		case name == stateParameter:
			signature.hasState = true
		case function.ParamDefault(i) == nil:
			signature.requiredNames = append(signature.requiredNames, name)
		default:
			signature.optionalNames = append(signature.optionalNames, name)
		}
	}
	return signature
}

func (s functionSignature) acceptsKeyword(name string) bool {
	return s.hasKwargs && (name != stateParameter || !s.hasState) || slices.Contains(s.requiredNames, name) || slices.Contains(s.optionalNames, name)
}

// checkSchema returns an error unless the function accepts the properties of schema, and they include all it requires.
func (s functionSignature) checkSchema(schema table.Dict) error {
	properties := getDict(schema, "properties")
	for _, property := range properties {
		if property.Key == stateParameter && s.hasState {
			return errors.New(`parameters: got "state", which is the record's state; rename the parameter, or receive it in **kwargs`)
		}
		if !s.acceptsKeyword(property.Key) {
			return fmt.Errorf("parameters: got %q, expected a parameter of the function", property.Key)
		}
	}
	for _, name := range s.requiredNames {
		if _, ok := properties.Get(name); !ok {
			return fmt.Errorf("parameters: got no type for %q, which the function requires", name)
		}
	}
	return nil
}

// toolFunction is the tool.Function of a Starlark function.
type toolFunction struct {
	function  *starlark.Function
	signature functionSignature
	schema    table.Dict
}

// callbackKey is the context key of the channel on which serveToolFunctions receives callbacks.
type callbackKey struct{}

// serveToolFunctions runs task on a new goroutine and waits for it. Meanwhile it runs the tool functions that are called
// with task's context on the current goroutine, which is the interpreter's.
func (c *call) serveToolFunctions(task func(ctx context.Context)) {
	callbacks := make(chan func(*call))
	var panicValue any
	go func() {
		defer close(callbacks)
		defer func() { panicValue = recover() }()
		task(context.WithValue(c.ctx, callbackKey{}, callbacks))
	}()
	for callback := range callbacks {
		callback(c)
	}
	if panicValue != nil {
		panic(panicValue)
	}
}

// CallFunction implements tool.Function. ctx must derive from that of a running task of serveToolFunctions.
func (f *toolFunction) CallFunction(ctx context.Context, arguments string, state any) (result tool.Result, nextState any, err error) {
	decoded, err := tablefile.ParseJSON([]byte(arguments))
	if err != nil {
		return tool.NewErrorResult("invalid arguments: %v", err), state, nil
	}
	kwargs, err := f.buildKeywords(decoded.(table.Dict))
	if err != nil {
		return tool.NewErrorResult("invalid arguments: %v", err), state, nil
	}
	done := make(chan struct{})
	ctx.Value(callbackKey{}).(chan func(*call)) <- func(c *call) {
		defer close(done)
		defer func() {
			if value := recover(); value != nil {
				err = fmt.Errorf("%v", value)
			}
		}()
		result, nextState, err = f.callOnThread(c, kwargs, state)
	}
	<-done
	return result, nextState, err
}

// buildKeywords converts the model's arguments, and adds the schema's default for each that is missing. It returns an
// error for arguments that a permissive schema allows and the function does not.
func (f *toolFunction) buildKeywords(arguments table.Dict) (kwargs []starlark.Tuple, err error) {
	properties := getDict(f.schema, "properties")
	for _, property := range properties {
		_, isPassed := arguments.Get(property.Key)
		if value, hasDefault := getDict(properties, property.Key).Get("default"); hasDefault && !isPassed {
			arguments = append(arguments, table.Entry{Key: property.Key, Value: value})
		}
	}
	for _, name := range f.signature.requiredNames {
		if _, ok := arguments.Get(name); !ok {
			return nil, fmt.Errorf("%q is missing", name)
		}
	}
	for _, argument := range arguments {
		if !f.signature.acceptsKeyword(argument.Key) {
			return nil, fmt.Errorf("%q is not a parameter", argument.Key)
		}
		value, err := convertIntegers(argument.Value, getDict(properties, argument.Key))
		if err != nil {
			return nil, fmt.Errorf("%q: %w", argument.Key, err)
		}
		kwargs = append(kwargs, starlark.Tuple{starlark.String(argument.Key), toStarlark(value)})
	}
	return kwargs, nil
}

// convertIntegers returns a valid value with an int wherever schema has the type "integer", which 2.0 also satisfies.
// It returns an error for a number that tablefile.ParseJSON has left as text.
func convertIntegers(value any, schema table.Dict) (_ any, err error) {
	kind, _ := schema.Get("type")
	switch typed := value.(type) {
	case string:
		if kind == "integer" || kind == "number" {
			return nil, errors.New("the integer does not fit in 64 bits")
		}
	case float64:
		if kind == "integer" && math.Abs(typed) >= 1<<63 {
			return nil, errors.New("the integer does not fit in 64 bits")
		}
		if kind == "integer" {
			return int64(typed), nil
		}
	case []any:
		for i := 0; i < len(typed) && err == nil; i++ {
			typed[i], err = convertIntegers(typed[i], getDict(schema, "items"))
		}
	case table.Dict:
		for i := 0; i < len(typed) && err == nil; i++ {
			typed[i].Value, err = convertIntegers(typed[i].Value, getDict(getDict(schema, "properties"), typed[i].Key))
		}
	}
	return value, err
}

func (f *toolFunction) callOnThread(c *call, kwargs []starlark.Tuple, state any) (result tool.Result, nextState any, err error) {
	defer c.run.DisableEffects(errEffectInTool)()
	var mutableState starlark.Value
	if f.signature.hasState {
		mutableState = toStarlark(state)
		kwargs = append(kwargs, starlark.Tuple{starlark.String(stateParameter), mutableState})
	}
	value, err := starlark.Call(c.thread, f.function, nil, kwargs)
	if message, isFailure := getFailMessage(err); isFailure {
		result = tool.Result{Text: message, IsError: true}
	} else if err != nil {
		return result, nil, err
	} else if result.Text, err = formatToolResult(value); err != nil {
		return result, nil, fmt.Errorf("result: %w", err)
	}
	if mutableState == nil {
		return result, state, nil
	}
	nextState, err = toNative(mutableState)
	if err != nil {
		return result, nil, fmt.Errorf("state: %w", err)
	}
	return result, nextState, nil
}

// getFailMessage returns the message of err, and whether the builtin fail produced it.
func getFailMessage(err error) (message string, isFailure bool) {
	evalErr, ok := errors.AsType[*starlark.EvalError](err)
	if !ok || evalErr.CallStack.At(0).Name != "fail" {
		return "", false
	}
	return strings.CutPrefix(evalErr.Msg, "fail: ")
}

func formatToolResult(value starlark.Value) (string, error) {
	native, err := toNative(value)
	if native == nil {
		return "null", err
	}
	return table.FormatValue(native), err
}
