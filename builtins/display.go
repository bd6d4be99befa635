package builtins

import (
	"io"
	"strings"

	"go.starlark.net/starlark"

	"evalsh/internal/display"
	"evalsh/internal/interp"
	"evalsh/internal/table"
	"evalsh/internal/textfmt"
)

// A displayable is the Go value of an opaqueValue that renders itself in the terminal, such as a plot.
type displayable interface {
	Display(*display.Terminal) error
}

// getRenderer returns the function that renders value if value is a table or plot, and otherwise nil.
func getRenderer(value starlark.Value) func(*display.Terminal) error {
	if h, ok := value.(nativeWrapper); ok {
		switch native := h.getNative().(type) {
		case *table.Table:
			return func(t *display.Terminal) error { return t.PrintPreview(native) }
		case displayable:
			return native.Display
		}
	}
	return nil
}

// displayValue prints value as the REPL does. In a terminal, it truncates a long list or dict, and prints the help of
// a builtin or module.
func (c *call) displayValue(value starlark.Value) error {
	terminal := display.NewTerminal(c.run.GetStdout())
	if render := getRenderer(value); render != nil {
		return render(terminal)
	}
	if terminal.GetWidth() == 0 {
		return c.printLine(value.String())
	}
	switch v := value.(type) {
	case *starlark.List:
		return terminal.PrintMembers("[]", v.Len(), func(i int) string { return v.Index(i).String() })
	case starlark.IterableMapping:
		items := v.Items()
		return terminal.PrintMembers("{}", len(items), func(i int) string { return items[i][0].String() + ": " + items[i][1].String() })
	}
	if value.Type() == "module" || findDeclaration(value) != nil {
		if text, err := GetHelp(getHelpTopic(value)); err == nil {
			return c.printLine(wrapHelp(text, terminal.GetWidth()))
		}
	}
	return c.printLine(value.String())
}

// printValues writes values on one line, separated by sep. Each table or plot is rendered on separate lines.
func (c *call) printValues(values []starlark.Value, sep string) error {
	var texts []string
	for len(values) > 0 && getRenderer(values[0]) == nil {
		texts = append(texts, interp.ToString(values[0]))
		values = values[1:]
	}
	if len(texts) > 0 || len(values) == 0 {
		if err := c.printLine(strings.Join(texts, sep)); err != nil || len(values) == 0 {
			return err
		}
	}
	if err := c.displayValue(values[0]); err != nil || len(values) == 1 {
		return err
	}
	return c.printValues(values[1:], sep)
}

func (c *call) printLine(text string) error {
	_, err := io.WriteString(c.run.GetStdout(), textfmt.EscapeControl(text)+"\n")
	return err
}
