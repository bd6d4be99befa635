package conversation

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"evalsh/internal/digest"
	"evalsh/internal/dispatch"
	"evalsh/internal/model"
	"evalsh/internal/record"
	"evalsh/internal/tool"
	"evalsh/internal/transcript"
)

// The stop reasons of recorded tool calls. They are part of the store's format.
const (
	stopToolError = "tool_error"
	// stopRestart marks a call that was not executed, because a new session did not reproduce the recorded results.
	stopRestart = "restart"
)

// exchange is a call to a server, with its recorded result.
type exchange struct {
	name, arguments string
	result          tool.Result
}

// openSession is a session in which the first appliedCount exchanges of one attempt have been executed.
type openSession struct {
	session      tool.Session
	restartCount int
	appliedCount int
}

// CloseSessions ends the record's sessions.
func (cache *Cache) CloseSessions() {
	for server := range cache.sessions {
		cache.closeSession(server)
	}
}

func (cache *Cache) closeSession(server *tool.Server) {
	if open := cache.sessions[server]; open != nil {
		open.session.Close()
		delete(cache.sessions, server)
	}
}

// getPendingExchange returns the server of the next unresolved tool call, and that call without a result.
func (c *Conversation) getPendingExchange() (*tool.Server, exchange) {
	call := c.attempt.toolCalls[len(c.attempt.results)]
	t := c.config.Tools.FindTool(call.Tool)
	return t.Server, exchange{name: t.RemoteName, arguments: call.Content}
}

// findFileServer returns the server with files that the conversation has called, or nil.
func (c *Conversation) findFileServer() *tool.Server {
	for _, server := range c.config.Tools.Servers {
		if server.HasFiles && len(c.attempt.exchanges[server]) > 0 {
			return server
		}
	}
	return nil
}

// buildServerCall returns the recorded call for pending, or for the changed files if pending is the zero value. Its key
// depends on the entire conversation, since the state of the session does.
func (c *Conversation) buildServerCall(server *tool.Server, pending exchange) dispatch.Call {
	call := c.newCall()
	call.Role = record.RoleTool
	call.Request = model.Request{Messages: []transcript.Message{
		{Role: transcript.System, Content: c.cache.identifyServer(server, c.config.Files[server])},
		{Role: transcript.User, Content: fmt.Sprintf("conversation %s, max_result_bytes %d", c.computeDigest(), c.config.MaxResultBytes)},
		{Role: transcript.ToolCall, Tool: pending.name, Content: pending.arguments},
	}}
	executor := &sessionExecutor{
		server: server, config: c.config, cache: c.cache, restartCount: call.Attempt,
		history: slices.Clip(c.attempt.exchanges[server]), pendingExchange: pending,
	}
	call.Executor = executor
	call.RunsProgram = server.RunsPrograms
	return call
}

// identifyServer is computeServerIdentity, computed once per record.
func (cache *Cache) identifyServer(server *tool.Server, files []model.File) string {
	if cache.identities == nil {
		cache.identities = map[*tool.Server]string{}
	}
	if cache.identities[server] == "" {
		cache.identities[server] = computeServerIdentity(server, files)
	}
	return cache.identities[server]
}

// computeServerIdentity returns a hash of server and files. The store does not contain server.Identity, which may
// include secrets.
func computeServerIdentity(server *tool.Server, files []model.File) string {
	return "server " + digest.ComputeHex(server.Identity+tool.HashFiles(files))
}

func (c *Conversation) addServerAnswer(answer *dispatch.Answer) error {
	a := &c.attempt
	server, completed := c.getPendingExchange()
	completed.result = tool.Result{Text: answer.Text, IsError: answer.StopReason == stopToolError}
	if a.exchanges == nil {
		a.exchanges = map[*tool.Server][]exchange{}
	}
	a.exchanges[server] = append(a.exchanges[server], completed)
	a.results = append(a.results, completed.result)
	return c.resolveToolCalls()
}

// serverEndpoint is the part of dispatch.Executor that depends only on the server.
type serverEndpoint struct{ server *tool.Server }

func (e serverEndpoint) GetEndpointURL() string { return e.server.EndpointURL }

func (serverEndpoint) EstimateMaxCost(*model.Request) (float64, error) { return 0, nil }

// sessionExecutor executes one tool call in a session that has executed exactly the calls in history.
type sessionExecutor struct {
	serverEndpoint
	config          *Config
	cache           *Cache
	restartCount    int
	history         []exchange
	pendingExchange exchange
}

// Execute first repeats the calls of history that the record's session has not executed, as after a resume. If the
// result of one differs from its recorded result, the reply's stop reason is stopRestart.
func (e *sessionExecutor) Execute(ctx context.Context, _ *model.Request) (*model.Reply, error) {
	open, err := e.getSession(ctx)
	if err != nil {
		return nil, classifyError(ctx, model.KindFatal, err)
	}
	for _, recorded := range e.history[open.appliedCount:] {
		result, err := e.callTool(ctx, open, recorded)
		if err != nil {
			return nil, err
		}
		if result != recorded.result {
			e.cache.CloseSessions()
			return &model.Reply{StopReason: stopRestart}, nil
		}
	}
	if e.pendingExchange == (exchange{}) {
		return &model.Reply{Files: open.session.(tool.FileSession).ListChangedFiles()}, nil
	}
	result, err := e.callTool(ctx, open, e.pendingExchange)
	if err != nil {
		return nil, err
	}
	if result.IsError {
		return &model.Reply{Text: result.Text, StopReason: stopToolError}, nil
	}
	return &model.Reply{Text: result.Text}, nil
}

// getSession returns the record's session if it has executed a prefix of e.history, and otherwise a new one.
func (e *sessionExecutor) getSession(ctx context.Context) (*openSession, error) {
	open := e.cache.sessions[e.server]
	if open != nil && open.restartCount == e.restartCount && open.appliedCount <= len(e.history) {
		return open, nil
	}
	e.cache.closeSession(e.server)
	session, err := e.server.OpenSession(ctx, e.config.Files[e.server])
	if err != nil {
		return nil, err
	}
	if e.cache.sessions == nil {
		e.cache.sessions = map[*tool.Server]*openSession{}
	}
	open = &openSession{session: session, restartCount: e.restartCount}
	if !session.HasOwnState() {
		open.appliedCount = len(e.history)
	}
	e.cache.sessions[e.server] = open
	return open, nil
}

func (e *sessionExecutor) callTool(ctx context.Context, open *openSession, call exchange) (tool.Result, error) {
	open.appliedCount++
	result, err := open.session.CallTool(ctx, call.name, call.arguments)
	if err != nil {
		e.cache.CloseSessions()
		return result, classifyError(ctx, model.KindFailed, err)
	}
	return limitResult(result, e.config.MaxResultBytes), nil
}

// classifyError returns err as a *model.Error of the given kind, unless it is one already or ctx has ended.
func classifyError(ctx context.Context, kind model.Kind, err error) error {
	if ctx.Err() != nil {
		return ctx.Err()
	}
	if classified, ok := errors.AsType[*model.Error](err); ok {
		return classified
	}
	return model.Errorf(kind, "%v", err)
}

// NewListingCall returns the recorded call whose text is the result of server.FetchListing.
func NewListingCall(server *tool.Server, files []model.File) dispatch.Call {
	return dispatch.Call{
		Request: model.Request{Messages: []transcript.Message{
			{Role: transcript.System, Content: computeServerIdentity(server, files)},
			{Role: transcript.User, Content: "list tools"},
		}},
		Item: "list tools", Role: record.RoleTool,
		Executor: &listingExecutor{serverEndpoint{server}, files}, RunsProgram: server.RunsPrograms,
	}
}

type listingExecutor struct {
	serverEndpoint
	files []model.File
}

func (e *listingExecutor) Execute(ctx context.Context, _ *model.Request) (*model.Reply, error) {
	listing, err := e.server.FetchListing(ctx, e.files)
	if err != nil {
		return nil, classifyError(ctx, model.KindFatal, err)
	}
	return &model.Reply{Text: listing}, nil
}
