package interp

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"sync"

	"go.starlark.net/starlark"

	"evalsh/internal/suggest"
	"evalsh/internal/template"
)

var fieldPattern = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\{\{|\}\}|\{(\w*)(?::([^{}]*))?\}|[{}]`) })

// FormatTemplate substitutes values and named into the fields of format, as Python's str.format does.
func FormatTemplate(format string, values starlark.Tuple, named starlark.StringDict) (text string, err error) {
	nextIndex := 0
	text = fieldPattern().ReplaceAllStringFunc(format, func(field string) string {
		if err != nil || field == "{{" || field == "}}" {
			return field[:1]
		}
		if len(field) == 1 {
			err = fmt.Errorf("template: got an unmatched %s, expected a field such as {}, {0} or {name:.2f}; double the brace to escape it", field)
			return ""
		}
		name, spec, _ := strings.Cut(field[1:len(field)-1], ":")
		if name == "" {
			name = strconv.Itoa(nextIndex)
			nextIndex++
		}
		var value starlark.Value
		value, err = getFieldValue(name, values, named)
		if err == nil {
			field, err = FormatValue(value, spec)
		}
		return field
	})
	return text, err
}

func getFieldValue(name string, values starlark.Tuple, named starlark.StringDict) (starlark.Value, error) {
	i, err := strconv.Atoi(name)
	switch {
	case err == nil && i < len(values):
		return values[i], nil
	case err == nil:
		return nil, fmt.Errorf("values: got %d, expected at least %d for the fields of the template", len(values), i+1)
	case named.Has(name):
		return named[name], nil
	}
	return nil, suggest.NewUnknownError("keyword", name, named.Keys())
}

// FormatValue formats value with a Python format spec, such as "+.2f" or ">8,d". None is formatted as "None" under
// any spec, so that a missing value does not abort a report.
func FormatValue(value starlark.Value, spec string) (string, error) {
	parsed, err := template.ParseSpec(spec)
	if err != nil {
		return "", err
	}
	if value == starlark.None {
		return parsed.PadText("None"), nil
	}
	number, isNumber := starlark.AsFloat(value)
	if !isNumber {
		return parsed.FormatText(ToString(value), value.Type())
	}
	_, isInt := value.(starlark.Int)
	return parsed.FormatNumber(template.Number{Value: number, Text: value.String(), IsInt: isInt})
}

// ToString returns the result of Starlark's str(value).
func ToString(value starlark.Value) string {
	if s, ok := starlark.AsString(value); ok {
		return s
	}
	return value.String()
}
