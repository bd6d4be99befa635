// Package command runs any program as an agent. Its standard output is the answer.
package command

import (
	"context"
	"encoding/json"
	"slices"
	"strings"

	"evalsh/internal/agent"
	"evalsh/internal/model"
	"evalsh/internal/provider"
	"evalsh/internal/sandbox"
	"evalsh/internal/transcript"
	"evalsh/internal/wire"
)

type client struct{ env []string }

// New is the provider.Driver for model.Command.
func New(c provider.Connection) (provider.Client, error) { return client{c.Env}, nil }

func (c client) Call(ctx context.Context, r *model.Request) (*model.Reply, error) {
	system, turns := r.SplitSystem()
	prompt := turns[0].Content
	box, err := agent.StartSandbox(ctx, r.Agent)
	if err != nil {
		return nil, err
	}
	defer box.Close()
	settings, _ := json.Marshal(r.Settings) // Settings.Validate has checked that they encode
	env := slices.Concat(c.env, []string{"EVALSH_MODEL=" + r.Model.Name, "EVALSH_SYSTEM=" + system, "EVALSH_SETTINGS=" + string(settings)})
	outcome, err := agent.RunProgram(ctx, box, r.Agent, sandbox.Command{Args: model.ExpandArguments(r.Agent.Command, prompt), Env: env})
	if err != nil {
		return nil, err
	}
	reply := &model.Reply{
		Text: strings.TrimRight(outcome.Stdout, "\r\n"), Files: outcome.Files,
		Transcript: []transcript.Message{{Role: transcript.User, Content: prompt}},
	}
	if reply.Text != "" {
		reply.Transcript = append(reply.Transcript, transcript.Message{Role: transcript.Assistant, Content: reply.Text})
	}
	if outcome.Failure != nil {
		outcome.Failure.PartialReply = reply
		return nil, outcome.Failure
	}
	reply.StopReason = wire.StopEnd
	return reply, nil
}
