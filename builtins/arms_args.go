package builtins

import (
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"go.starlark.net/starlark"

	"evalsh/internal/arms"
	"evalsh/internal/model"
	"evalsh/internal/provider"
	"evalsh/internal/table"
	"evalsh/internal/transcript"
)

// modelArg unpacks a result of model(), or a "vendor/name" string.
type modelArg struct{ Model arms.Model }

func (m *modelArg) Unpack(value starlark.Value) (err error) {
	if name, ok := value.(starlark.String); ok {
		m.Model.Model, err = provider.ParseModel(string(name))
		return err
	}
	return unpackNative(value, &m.Model, `a model, such as model("anthropic/claude-haiku-4-5")`)
}

// armArg unpacks a result of arm(), or a template string.
type armArg struct{ arm arms.Arm }

func (a *armArg) Unpack(value starlark.Value) error {
	if template, ok := value.(starlark.String); ok {
		a.arm.Prompt = string(template)
		return nil
	}
	return unpackNative(value, &a.arm, `a template such as "{question}", or arm(…)`)
}

// unpackNative stores the Go value that value wraps in target. If that is not a T, it returns an error that quotes
// expected.
func unpackNative[T any](value starlark.Value, target *T, expected string) error {
	if h, ok := value.(nativeWrapper); ok {
		if native, ok := h.getNative().(T); ok {
			*target = native
			return nil
		}
	}
	return newTypeError(value, expected)
}

type turnArg arms.Turn

func (t *turnArg) Unpack(value starlark.Value) error {
	if template, ok := value.(starlark.String); ok {
		*t = turnArg{Role: transcript.User, Content: string(template)}
		return nil
	}
	return unpackAsJSON(value, (*arms.Turn)(t), "a template, or a dict of role and content")
}

// priceArg unpacks a dict of rates, or the path of a price list.
type priceArg struct {
	price *model.Price
	path  string
}

func (p priceArg) resolvePrice(c *call, m model.Model) (*model.Price, error) {
	if p.path == "" {
		return p.price, nil
	}
	list, err := c.files.ReadFile(p.path)
	if err != nil {
		return nil, err
	}
	price, err := model.ReadPrice(list, m, time.Now())
	return &price, err
}

func (p *priceArg) Unpack(value starlark.Value) error {
	if path, ok := value.(starlark.String); ok {
		p.path = string(path)
		return nil
	}
	const expected = "a dict of input and output, in dollars per million tokens"
	var rates struct {
		model.Price
		Input  *float64 `json:"input"`
		Output *float64 `json:"output"`
	}
	if err := unpackAsJSON(value, &rates, expected); err != nil {
		return err
	}
	if rates.Input == nil || rates.Output == nil {
		return fmt.Errorf("got %s, expected %s", value, expected)
	}
	p.price = &rates.Price
	p.price.Input, p.price.Output = *rates.Input, *rates.Output
	return nil
}

type extraArg map[string]any

func (e *extraArg) Unpack(value starlark.Value) error { return unpackAsJSON(value, e, "a dict") }

// unpackAsJSON decodes the dict value into target by target's JSON tags. An unknown key is an error that quotes
// expected.
func unpackAsJSON(value starlark.Value, target any, expected string) error {
	data, err := toNative(value)
	if _, isDict := data.(table.Dict); err != nil || !isDict {
		return newTypeError(value, expected)
	}
	decoder := json.NewDecoder(strings.NewReader(table.FormatValue(data)))
	decoder.DisallowUnknownFields()
	decoder.UseNumber()
	if decoder.Decode(target) != nil {
		return fmt.Errorf("got %s, expected %s", table.QuoteValue(data), expected)
	}
	return nil
}

type settingsArgs struct {
	Temperature, TopP *float64
	MaxTokens, Seed   *int64
	Stop              []string
	Reasoning         string
	Extra             extraArg
}

func (a settingsArgs) buildSettings() model.Settings {
	return model.Settings{
		Temperature: a.Temperature, TopP: a.TopP, MaxTokens: a.MaxTokens, Seed: a.Seed,
		Stop: a.Stop, Reasoning: a.Reasoning, Extra: a.Extra,
	}
}

type agentArgs struct {
	Files      []string
	Env        []namedValue[string]
	Timeout    *arms.Seconds
	MaxCostUSD *float64
}

func (a agentArgs) buildAgent(agent arms.Agent) (_ any, err error) {
	agent.FilePaths = a.Files
	agent.MaxCostUSD = a.MaxCostUSD
	agent.Env = collectNamedValues(a.Env)
	agent.Timeout, err = a.Timeout.ToDuration()
	if err != nil {
		return nil, err
	}
	return &opaqueValue{kind: "agent", value: &agent}, agent.Validate()
}
