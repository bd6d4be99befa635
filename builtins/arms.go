package builtins

import (
	"fmt"

	"evalsh/internal/arms"
	"evalsh/internal/model"
	"evalsh/internal/provider"
	"evalsh/internal/table"
)

const (
	settingsParameters = `temperature = None, max_tokens = None, top_p = None, seed = None, stop = None, reasoning = None, extra = None`
	agentParameters    = `files = [], env = {}, timeout = None, max_cost_usd = None`
)

func init() {
	declareBuiltin(builtin{
		Signature: `model(name, ` + settingsParameters + `, base_url = None, key_env = None, api = None, price = None, label = None, batch = False)`,
		Help: "Returns a model with its settings, for use in `run_arms` or as a judge.\n\n" +
			"- `name`: `\"vendor/name\"`. The vendors are anthropic, openai, gemini, openrouter, ollama, vllm and llamacpp.\n" +
			"- `temperature`, `max_tokens`, `top_p`, `seed`, `stop`: the sampling settings of each request.\n" +
			"- `reasoning`: the reasoning level. `\"none\"` disables reasoning, or selects the lowest level of a model that always reasons.\n" +
			"- `extra`: a dict that is merged into the request body.\n" +
			"- `base_url`: the URL of the server. With `\"openai/NAME\"` it can be any OpenAI-compatible server.\n" +
			"- `key_env`: the environment variable that contains the API key.\n" +
			"- `api`: `\"responses\"` selects OpenAI's Responses API instead of Chat Completions.\n" +
			"- `price`: a dict of `input` and `output` (optionally `cache_read` and `cache_write`) in US dollars per million tokens, or " +
			"the path of a price list in LiteLLM's format.\n" +
			"- `label`: the name of the model in the records. Use it to distinguish two settings of one model.\n" +
			"- `batch`: whether to send the model's calls, in an arm or as a judge, through the vendor's batch API.",
		Example: `assert.eq(model("anthropic/claude-haiku-4-5", temperature = 0, max_tokens = 1024).name, "anthropic/claude-haiku-4-5")`,
	}, func(c *call, a struct {
		Name string
		settingsArgs
		BaseURL, KeyEnv, API, Label string
		Price                       priceArg
		Batch                       bool
	}) (any, error) {
		parsed, err := provider.ParseModel(a.Name)
		if err != nil {
			return nil, err
		}
		parsed.BaseURL = a.BaseURL
		parsed.KeyEnv = a.KeyEnv
		parsed.API = a.API
		parsed.Batch = a.Batch
		parsed.Price, err = a.Price.resolvePrice(c, parsed)
		if err != nil {
			return nil, fmt.Errorf("price: %w", err)
		}
		m := arms.Model{Model: parsed, Settings: a.buildSettings(), Label: a.Label}
		return &opaqueValue{kind: "model", value: m, attributes: table.Dict{{Key: "name", Value: m.String()}}}, m.Validate()
	})

	declareBuiltin(builtin{
		Signature: `arm(prompt = None, system = None, turns = [], steps = [], images = [], agent = None, ` + settingsParameters + `, ` + conversationParameters + `)`,
		Help: "Returns an arm for `run_arms` that needs more than a prompt template. Pass one of `prompt`, `turns` and `steps`. In each " +
			"template, `{column}` is replaced by the case's value.\n\n" +
			"- `prompt`: the template of a single user message.\n" +
			"- `system`: the template of the system prompt.\n" +
			"- `turns`: the messages of one conversation. Each is the template of a user message, or a dict of `role` and `content`, which " +
			"can supply an assistant message.\n" +
			"- `steps`: templates that each start a new conversation. A step can include earlier outputs as `{previous}` or `{step1}`.\n" +
			"- `images`: the paths of images to attach, which may contain `{column}`.\n" +
			"- `agent`: a program that produces the answer, from `agents.command` or `agents.claude_code`.\n" +
			"- `temperature`, `max_tokens`, `top_p`, `seed`, `stop`, `reasoning`, `extra`: as for `model`. They override the model's " +
			"settings.\n" + conversationHelp,
		Example: `reviewed = arm(system = "Be brief.", steps = ["{question}", "Check this answer to {question}: {previous}"], temperature = 0)`,
	}, func(_ *call, a struct {
		Prompt, System string
		Turns          []turnArg
		Steps, Images  []string
		Agent          *arms.Agent
		conversationArgs
		settingsArgs
	}) (any, error) {
		arm := arms.Arm{Prompt: a.Prompt, System: a.System, Steps: a.Steps, Images: a.Images, Agent: a.Agent, Settings: a.buildSettings()}
		for _, turn := range a.Turns {
			arm.Turns = append(arm.Turns, arms.Turn(turn))
		}
		var err error
		arm.Conversation, err = a.buildConversation()
		if err != nil {
			return nil, err
		}
		return &opaqueValue{kind: "arm", value: arm}, arm.Validate()
	})

	declareBuiltin(builtin{
		Signature: `agents.command(command, ` + agentParameters + `, sandbox = None)`,
		Help: "Returns an agent that runs a program and takes its standard output as the answer. The program runs without a shell, in a new " +
			"directory.\n\n" +
			"- `command`: the program and its arguments. An argument `\"{prompt}\"` is replaced by the prompt; if there is none, the prompt " +
			"is appended.\n" +
			"- `files`: the files to copy into the directory first. Their paths may contain `{column}`.\n" +
			"- `env`: environment variables, whose names must start with `EVAL_`.\n" +
			"- `timeout`: the time limit of one call, in seconds.\n" +
			"- `max_cost_usd`: the amount that the spending cap reserves for one call.\n" +
			"- `sandbox`: the result of `create_sandbox`. Without one, the program has your permissions. An agent that is given a model " +
			"receives that model's key, and needs `network = True`.",
		Example: `scripted = arm("{question}", agent = agents.command(["python3", "solve.py"], files = ["solve.py"], timeout = 60))`,
		Notes:   "An agent runs only if evalsh is started with `--allow-exec`.",
	}, func(_ *call, a struct {
		Command []string
		agentArgs
		Sandbox sandboxArg
	}) (any, error) {
		return a.buildAgent(arms.Agent{Agent: model.Agent{Kind: model.Command, Command: a.Command, Sandbox: a.Sandbox.getIsolatedConfig()}})
	})

	declareBuiltin(builtin{
		Signature: `agents.claude_code(plugin = None, max_turns = None, allowed_tools = [], disallowed_tools = [], ` + agentParameters + `, per_case = False)`,
		Help: "Returns an agent that runs Claude Code, with or without a plugin.\n\n" +
			"- `plugin`: the directory of the plugin to load.\n" +
			"- `max_turns`: the maximum number of turns in one call.\n" +
			"- `allowed_tools`, `disallowed_tools`: the tools that Claude Code may and may not use.\n" +
			"- `files`, `env`, `timeout`: as for `agents.command`.\n" +
			"- `max_cost_usd`: the cost limit of one call, which is also the amount that the spending cap reserves for it.\n" +
			"- `per_case`: whether unset options come from each case's columns, as `read_suite` returns them: `max_turns`, " +
			"`timeout_seconds`, `allowed_tools`, `disallowed_tools` and `append_system_prompt`.",
		Example: `helped = arm("{question}", agent = agents.claude_code(plugin = "my-plugin", max_turns = 10, allowed_tools = ["Read"], max_cost_usd = 0.5))`,
		Notes:   "A plugin that fails to load stops the run. An agent runs only if evalsh is started with `--allow-exec`.",
	}, func(_ *call, a struct {
		Plugin                        string
		MaxTurns                      int
		AllowedTools, DisallowedTools []string
		PerCase                       bool
		agentArgs
	}) (any, error) {
		claude := model.Agent{Kind: model.ClaudeCode, MaxTurns: a.MaxTurns, AllowedTools: a.AllowedTools, DisallowedTools: a.DisallowedTools}
		return a.buildAgent(arms.Agent{Agent: claude, PluginPath: a.Plugin, PerCase: a.PerCase})
	})
}
