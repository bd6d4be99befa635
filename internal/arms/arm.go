// Package arms converts a design (cases, arms, models and repeats) to calls, and their answers to records.
package arms

import (
	"cmp"
	"fmt"

	"evalsh/internal/model"
	"evalsh/internal/provider"
	"evalsh/internal/table"
	"evalsh/internal/transcript"
)

// Model is a model with its settings.
type Model struct {
	Model    model.Model
	Settings model.Settings
	Label    string // replaces "vendor/name" in the records, if set
}

func (m Model) String() string { return cmp.Or(m.Label, m.Model.ID()) }

// Validate returns an error for an invalid model or invalid settings. It does not read the environment.
func (m Model) Validate() error {
	return cmp.Or(provider.ValidateModel(m.Model), m.Settings.Validate())
}

// Arm is one way to build a request from a case. Its strings are templates, and exactly one of Prompt, Turns and
// Steps is set, unless Conversation supplies the opening.
type Arm struct {
	Name     string
	System   string
	Prompt   string
	Turns    []Turn   // one conversation
	Steps    []string // one conversation each; a step may reference earlier answers
	Images   []string // paths of the images that are attached to the first prompt
	Settings model.Settings
	Agent    *Agent
	Factors  table.Dict // the level of each factor, in an arm of CrossFactors

	Conversation *Conversation // nil without tools, a simulated user and messages
}

// Turn is a message template. The model answers each user turn that no assistant turn follows.
type Turn struct{ Role, Content string }

// Agent is a model.Agent with the paths of its files in place of their contents.
type Agent struct {
	model.Agent
	FilePaths  []string // templates
	PluginPath string
	PerCase    bool // the case's columns supply the limits and tools that are unset
}

func (a Agent) String() string { return a.Kind }

// Validate returns an error for an inconsistent arm. It does not check placeholders, which depend on the cases.
func (a *Arm) Validate() error {
	setCount := 0
	for _, size := range []int{len(a.Prompt), len(a.Turns), len(a.Steps)} {
		setCount += min(size, 1)
	}
	switch {
	case setCount > 1 || setCount == 0 && !a.Conversation.hasOpening():
		return fmt.Errorf("prompt, turns, steps: got %d of them, expected exactly one", setCount)
	case len(a.Turns) > 0 && a.Turns[len(a.Turns)-1].Role != transcript.User:
		return fmt.Errorf("turns: got the role %q in the last turn, expected \"user\"", a.Turns[len(a.Turns)-1].Role)
	case a.Agent != nil && (len(a.Turns) > 1 || len(a.Images) > 0):
		return fmt.Errorf("agent: got %d turns and %d images, expected one prompt and no images; pass images in files", len(a.Turns), len(a.Images))
	}
	for i, turn := range a.Turns {
		if turn.Role != transcript.User && turn.Role != transcript.Assistant {
			return fmt.Errorf("turn %d: got role %q, expected \"user\" or \"assistant\"; pass a system prompt as system", i+1, turn.Role)
		}
	}
	return cmp.Or(a.Settings.Validate(), a.validateConversation())
}

// groupTurnsByCall returns, for each call of a record, the turns that it adds.
func (a *Arm) groupTurnsByCall() (calls [][]Turn) {
	if a.Prompt != "" {
		return [][]Turn{{{transcript.User, a.Prompt}}}
	}
	if len(a.Turns)+len(a.Steps) == 0 {
		return [][]Turn{nil}
	}
	for _, step := range a.Steps {
		calls = append(calls, []Turn{{transcript.User, step}})
	}
	start := 0
	for i, turn := range a.Turns {
		if turn.Role == transcript.User && (i+1 == len(a.Turns) || a.Turns[i+1].Role == transcript.User) {
			calls = append(calls, a.Turns[start:i+1])
			start = i + 1
		}
	}
	return calls
}
