package arms

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"evalsh/internal/conversation"
	"evalsh/internal/dispatch"
	"evalsh/internal/model"
	"evalsh/internal/parallel"
	"evalsh/internal/table"
	"evalsh/internal/template"
	"evalsh/internal/tool"
	"evalsh/internal/transcript"
)

const (
	maxSteps = 1000
	// The range of Conversation.MaxResultBytes.
	minResultBytes = 1 << 8
	maxResultBytes = 16 << 20
	// defaultActiveRecords is the number of records that have open sessions at a time, if Options.Concurrency is nil.
	defaultActiveRecords = 8
	// maxBatchedSessions limits the records with sessions in a batched design, which are all open concurrently.
	maxBatchedSessions = 256
)

// Conversation is the part of an arm that lets the model call tools or exchange messages with a simulated user.
type Conversation struct {
	Tools          []tool.Source
	User           *User
	StateColumn    string
	MessagesColumn string
	MaxSteps       int // the maximum number of the model's calls in one record
	MaxResultBytes int // of the tool results of one step
}

// User is a simulated user.
type User struct {
	Model        Model
	Instructions string // a template
	MaxTurns     int
}

func (u *User) String() string { return u.Model.String() }

// Validate returns an error for a user that cannot take a turn.
func (u *User) Validate() error {
	switch {
	case u.Instructions == "":
		return errors.New(`instructions: got an empty string, expected a template such as "You want {goal}."`)
	case u.MaxTurns < 1 || u.MaxTurns > maxSteps:
		return fmt.Errorf("max_turns: got %d, expected 1 to %d", u.MaxTurns, maxSteps)
	}
	return nil
}

// hasOpening reports whether the conversation can start without a prompt. c may be nil.
func (c *Conversation) hasOpening() bool {
	return c != nil && (c.User != nil || c.MessagesColumn != "")
}

// readsColumns reports whether the conversation depends on the case without a placeholder. c may be nil.
func (c *Conversation) readsColumns() bool { return c != nil && c.StateColumn+c.MessagesColumn != "" }

func (a *Arm) validateConversation() error {
	c := a.Conversation
	switch {
	case c == nil:
		return nil
	case a.Agent != nil:
		return errors.New("agent: got an agent with tools, state, user or messages, expected a model; an agent runs its own loop")
	case len(a.Steps) > 0:
		return errors.New("steps: got steps with tools, state, user or messages, expected one conversation; use turns")
	case len(a.Images) > 0 && a.Prompt == "" && len(a.Turns) == 0:
		return errors.New("images: got images without a prompt, expected prompt or turns to attach them to")
	case c.MaxSteps < len(a.groupTurnsByCall()) || c.MaxSteps > maxSteps:
		return fmt.Errorf("max_steps: got %d, expected %d to %d", c.MaxSteps, len(a.groupTurnsByCall()), maxSteps)
	case c.MaxResultBytes < minResultBytes || c.MaxResultBytes > maxResultBytes:
		return fmt.Errorf("max_result_bytes: got %d, expected %d to %d", c.MaxResultBytes, minResultBytes, maxResultBytes)
	}
	for _, source := range c.Tools {
		if t, ok := source.(*tool.Tool); ok && t.UsesState && c.StateColumn == "" {
			return fmt.Errorf("state: got None, expected a column name, because the tool %s takes state", t)
		}
	}
	return nil
}

// compiledConversation is a Conversation with its columns and tools resolved.
type compiledConversation struct {
	state, messages *table.Column // nil if unset
	instructions    template.Template
	filePaths       map[*tool.Server][]template.Template
	tools           *tool.Set // set by prepareConversations
}

func (s *compiledArm) compileConversation(cases *table.Table) (err error) {
	c := s.Conversation
	if c == nil {
		return nil
	}
	compiled := &compiledConversation{filePaths: map[*tool.Server][]template.Template{}}
	s.conversation = compiled
	if c.StateColumn != "" {
		compiled.state, err = cases.GetColumn(c.StateColumn)
		if err != nil {
			return fmt.Errorf("state: the cases have %w", err)
		}
	}
	if c.MessagesColumn != "" {
		compiled.messages, err = cases.GetColumn(c.MessagesColumn)
		if err != nil {
			return fmt.Errorf("messages: the cases have %w", err)
		}
		s.quotedColumns = append(s.quotedColumns, c.MessagesColumn)
	}
	if c.User != nil {
		compiled.instructions, err = s.parseText(c.User.Instructions, cases, 0)
		if err != nil {
			return fmt.Errorf("user: %w", err)
		}
	}
	for _, source := range c.Tools {
		if server := source.GetServer(); server != nil {
			compiled.filePaths[server], err = s.parsePaths(server.FilePaths, cases)
			if err != nil {
				return err
			}
		}
	}
	return nil
}

// HasConversations reports whether an arm of d has a Conversation. Such a design requires RunDesign.
func (d *Design) HasConversations() bool {
	return slices.ContainsFunc(d.Arms, func(a Arm) bool { return a.Conversation != nil })
}

// conversationState is what the conversations of an experiment retain between calls.
type conversationState struct {
	ctx    context.Context // for tool functions
	caches []conversation.Cache
}

// prepareConversations lists the tools of every arm, which may make calls, and sets the fields of job that manage
// sessions. The caller must invoke closeSessions when the job has ended.
func (e *experiment) prepareConversations(ctx context.Context, d *dispatch.Dispatcher, job *dispatch.Job) (closeSessions func(), err error) {
	if !e.design.HasConversations() {
		return func() {}, nil
	}
	sessionCount := 0
	for _, s := range e.compiledArms {
		if s.conversation == nil {
			continue
		}
		s.conversation.tools, err = tool.NewSet(s.Conversation.Tools, func(server *tool.Server) (string, error) {
			return e.readListing(ctx, d, server, s.conversation.filePaths[server])
		})
		if err != nil {
			return nil, fmt.Errorf("arm %q: %w", s.Name, err)
		}
		if len(s.conversation.tools.Servers) > 0 {
			sessionCount += e.countRecords() / len(e.compiledArms)
		}
	}
	if sessionCount > maxBatchedSessions && e.usesBatches() {
		return nil, fmt.Errorf("batch: got %d records with an MCP server or a sandbox, expected at most %d, because all stay open between batches; set batch = False or split the cases",
			sessionCount, maxBatchedSessions)
	}
	caches := make([]conversation.Cache, e.countRecords())
	e.conversations = &conversationState{ctx: ctx, caches: caches}
	if sessionCount == 0 {
		return func() {}, nil
	}
	job.MaxActiveSequences = defaultActiveRecords
	if job.Concurrency > 0 {
		job.MaxActiveSequences = job.Concurrency
	}
	job.OnFinish = func(i int) { caches[i].CloseSessions() }
	return func() {
		_ = parallel.RunTasks(context.WithoutCancel(ctx), len(caches), func(i int) error { // no task fails
			caches[i].CloseSessions()
			return nil
		})
	}, nil
}

func (e *experiment) usesBatches() bool {
	return e.design.Batch ||
		slices.ContainsFunc(e.design.Models, func(m Model) bool { return m.Model.Batch }) ||
		slices.ContainsFunc(e.design.Arms, func(a Arm) bool {
			return a.Conversation != nil && a.Conversation.User != nil && a.Conversation.User.Model.Model.Batch
		})
}

// readListing implements tool.ListingReader, with the files of the first case.
func (e *experiment) readListing(ctx context.Context, d *dispatch.Dispatcher, server *tool.Server, filePaths []template.Template) (string, error) {
	values, err := e.readCaseValues(0)
	if err != nil {
		return "", err
	}
	files, err := e.fileCache.readPaths(filePaths, values)
	if err != nil {
		return "", err
	}
	answers, err := d.RunCalls(ctx, dispatch.Job{Label: "listing tools"}, []dispatch.Call{conversation.NewListingCall(server, files)})
	if err != nil || answers[0].IsPlaceholder {
		return "", err
	}
	return answers[0].Text, nil
}

// newLiveConversation returns the sequence of record i, whose case is the current one. call has its coordinates.
func (e *experiment) newLiveConversation(i int, call dispatch.Call, images []transcript.Image) (*conversation.Conversation, error) {
	key := e.getRecordKey(i)
	config, err := e.buildConversationConfig(key, e.values, images)
	if err != nil {
		return nil, err
	}
	config.Call = call
	compiled := e.compiledArms[key.armIndex].conversation
	if len(compiled.tools.Servers) > 0 {
		config.Files = map[*tool.Server][]model.File{}
	}
	for _, server := range compiled.tools.Servers {
		config.Files[server], err = e.fileCache.readPaths(compiled.filePaths[server], e.values)
		if err != nil {
			return nil, err
		}
	}
	return conversation.New(e.conversations.ctx, config, &e.conversations.caches[i]), nil
}

// buildConversationConfig returns the configuration of a record, without Call and Files. It is safe for concurrent use.
func (e *experiment) buildConversationConfig(key recordKey, values caseValues, images []transcript.Image) (*conversation.Config, error) {
	s := e.compiledArms[key.armIndex]
	compiled := s.conversation
	config := &conversation.Config{
		Messages:          s.buildMessages(values, nil),
		ScriptedTurnCount: len(s.calls) - 1,
		BuildScriptedTurn: func(answers []string) []transcript.Message { return s.appendTurns(nil, values, answers) },
		Tools:             compiled.tools,
		MaxSteps:          s.Conversation.MaxSteps,
		MaxResultBytes:    s.Conversation.MaxResultBytes,
	}
	if len(images) > 0 {
		config.Messages[s.getPromptIndex()].Images = images
	}
	if user := s.Conversation.User; user != nil {
		config.User = &conversation.User{
			Model: user.Model.Model, Settings: user.Model.Settings,
			Instructions: compiled.instructions.FillValues(values.getValue), MaxTurns: user.MaxTurns,
		}
	}
	if compiled.state != nil {
		config.ReadState = func() (any, error) { return readState(compiled.state, key.caseIndex) }
	}
	if compiled.messages == nil {
		return config, nil
	}
	history, err := readMessages(compiled.messages, key.caseIndex)
	if err != nil {
		return nil, fmt.Errorf("column %q: %w", s.Conversation.MessagesColumn, err)
	}
	config.Messages = slices.Insert(config.Messages, min(len(s.System), 1), history...)
	if config.User == nil && !conversation.ExpectsModelTurn(config.Messages) {
		return nil, fmt.Errorf("column %q: got the role %q in the last message, expected \"user\" or \"tool\"; remove that message, or add a prompt",
			s.Conversation.MessagesColumn, history[len(history)-1].Role)
	}
	return config, nil
}
