package builtins

import (
	"fmt"
	"reflect"
	"slices"
	"strings"

	"go.starlark.net/starlark"
	"go.starlark.net/syntax"

	"evalsh/internal/interp"
	"evalsh/internal/suggest"
)

type parameter struct {
	name         string
	star         syntax.Token   // STAR for *more, STARSTAR for **named
	defaultValue starlark.Value // nil if required
	fieldIndex   []int          // the index path of its field in the arguments struct
}

// parseSignature returns the parameters of signature, each with its field in the struct type args. It panics on an
// invalid declaration, which the test of the builtin's example detects.
func parseSignature(signature string, args reflect.Type) (parameters []parameter) {
	expr, err := interp.Dialect.ParseExpr("signature", "lambda "+signature[strings.Index(signature, "(")+1:len(signature)-1]+": 0", 0)
	if err != nil {
		panic(err)
	}
	for _, param := range expr.(*syntax.LambdaExpr).Params {
		var p parameter
		switch e := param.(type) {
		case *syntax.UnaryExpr:
			p.star, param = e.Op, e.X
		case *syntax.BinaryExpr:
			p.defaultValue, err = starlark.EvalExprOptions(interp.Dialect, new(starlark.Thread), e.Y, nil)
			if err != nil {
				panic(err)
			}
			p.defaultValue.Freeze() // every call shares it
			param = e.X
		}
		p.name = param.(*syntax.Ident).Name
		field, ok := findParameterField(args, p.name)
		if !ok {
			panic(fmt.Sprintf("%s has no field for %s", signature, p.name))
		}
		p.fieldIndex = field.Index
		parameters = append(parameters, p)
	}
	return parameters
}

// findParameterField returns the field of args whose `starlark` tag is parameterName, or else the field whose name
// equals parameterName apart from case and underscores.
func findParameterField(args reflect.Type, parameterName string) (reflect.StructField, bool) {
	for field := range args.Fields() {
		if field.Tag.Get("starlark") == parameterName {
			return field, true
		}
	}
	fieldName := strings.ReplaceAll(parameterName, "_", "")
	return args.FieldByNameFunc(func(name string) bool { return strings.EqualFold(name, fieldName) })
}

// bindArguments unpacks args and kwargs, or the defaults of parameters, into the fields of target.
func bindArguments(parameters []parameter, args starlark.Tuple, kwargs []starlark.Tuple, target reflect.Value) error {
	values, err := matchArguments(parameters, args, kwargs)
	if err != nil {
		return err
	}
	for i, p := range parameters {
		value := values[i]
		if value == nil {
			value = p.defaultValue
		}
		if value == nil {
			return fmt.Errorf("missing argument %s", p.name)
		}
		field := target.FieldByIndex(p.fieldIndex)
		if value == starlark.None && p.defaultValue == starlark.None {
			continue
		}
		if err := unpackValue(value, field); err != nil {
			if p.star != 0 {
				return err
			}
			return fmt.Errorf("%s: %w", p.name, err)
		}
	}
	return nil
}

// matchArguments returns the argument for each of parameters, or nil where the call passes none.
func matchArguments(parameters []parameter, args starlark.Tuple, kwargs []starlark.Tuple) ([]starlark.Value, error) {
	values := make([]starlark.Value, len(parameters))
	var extraKeywords *starlark.Dict
	rest := args
	for i, p := range parameters {
		switch {
		case p.star == syntax.STAR:
			values[i], rest = rest, nil
		case p.star == syntax.STARSTAR:
			extraKeywords = new(starlark.Dict)
			values[i] = extraKeywords
		case len(rest) > 0:
			values[i], rest = rest[0], rest[1:]
		}
	}
	if len(rest) > 0 {
		return nil, fmt.Errorf("got %d positional arguments, expected at most %d", len(args), len(args)-len(rest))
	}
	for _, pair := range kwargs {
		name := string(pair[0].(starlark.String))
		i := slices.IndexFunc(parameters, func(p parameter) bool { return p.name == name && p.star == 0 })
		switch {
		case i >= 0 && values[i] != nil:
			return nil, fmt.Errorf("got %s twice", name)
		case i >= 0:
			values[i] = pair[1]
		case extraKeywords != nil:
			if err := extraKeywords.SetKey(pair[0], pair[1]); err != nil {
				return nil, err
			}
		default:
			return nil, suggest.NewUnknownError("keyword", name, listKeywordNames(parameters))
		}
	}
	return values, nil
}

func listKeywordNames(parameters []parameter) (names []string) {
	for _, p := range parameters {
		if p.star == 0 {
			names = append(names, p.name)
		}
	}
	return names
}
