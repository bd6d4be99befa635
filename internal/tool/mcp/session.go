package mcp

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"strings"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"evalsh/internal/model"
	"evalsh/internal/sandbox"
	"evalsh/internal/tool"
)

// codeRejected is the JSON-RPC code with which the SDK itself reports a failed HTTP request.
const codeRejected = -32005

// inheritedVariables lists the environment variables that a server's command inherits. It includes no API key.
var inheritedVariables = []string{
	"PATH", "HOME", "USER", "LOGNAME", "LANG", "TMPDIR",
	"APPDATA", "LOCALAPPDATA", "PATHEXT", "PROGRAMFILES", "SYSTEMDRIVE", "SYSTEMROOT", "TEMP", "USERPROFILE",
}

// session is the tool.Session of one connection.
type session struct {
	client  *sdk.ClientSession
	process *sandbox.Server // nil over HTTP
	timeout time.Duration
}

func (s *Source) openSession(ctx context.Context, files []model.File) (*session, error) {
	opened := &session{timeout: s.config.Timeout}
	var transport sdk.Transport = &sdk.StreamableClientTransport{
		Endpoint: s.config.URL, HTTPClient: &http.Client{Timeout: 2 * s.config.Timeout}, DisableStandaloneSSE: true,
	}
	if len(s.config.Command) > 0 {
		process, err := sandbox.StartServer(s.config.Command, s.buildEnvironment(), files)
		if err != nil {
			return nil, err
		}
		opened.process = process
		transport = &sdk.IOTransport{Reader: process.Stdout, Writer: process.Stdin}
	}
	client := sdk.NewClient(&sdk.Implementation{Name: "evalsh", Version: "1"}, &sdk.ClientOptions{Capabilities: new(sdk.ClientCapabilities)})
	err := opened.runWithTimeout(ctx, func(ctx context.Context) (err error) {
		opened.client, err = client.Connect(ctx, transport, nil)
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("cannot connect: %w", opened.explainError(err))
	}
	return opened, nil
}

func (s *Source) buildEnvironment() []string {
	env := []string{} // not nil, which would inherit every variable
	for _, name := range inheritedVariables {
		if value, ok := os.LookupEnv(name); ok {
			env = append(env, name+"="+value)
		}
	}
	for name, value := range s.config.Env {
		env = append(env, name+"="+value)
	}
	return env
}

// runWithTimeout runs request, and kills the server's process if the timeout or ctx ends it. A write to a process that
// does not read would otherwise never return.
func (s *session) runWithTimeout(ctx context.Context, request func(context.Context) error) error {
	ctx, cancel := context.WithTimeoutCause(ctx, s.timeout, fmt.Errorf("the server did not answer within %v; raise timeout if it is slow", s.timeout))
	defer cancel()
	if s.process != nil {
		defer context.AfterFunc(ctx, s.process.Kill)()
	}
	err := request(ctx)
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return err
}

// explainError ends the server's process, and returns its failure if it has one, or else err without a URL.
func (s *session) explainError(err error) error {
	if urlErr, ok := errors.AsType[*url.Error](err); ok {
		return urlErr.Err
	}
	if s.process == nil {
		return err
	}
	processErr := s.process.Close()
	if exit, ok := errors.AsType[*sandbox.ExitError](processErr); ok {
		return fmt.Errorf("the server %w", exit)
	}
	if processErr != nil {
		return processErr
	}
	return err
}

// CallTool implements tool.Session. An error response of the server is a result, since the model can react to it.
func (s *session) CallTool(ctx context.Context, name, arguments string) (tool.Result, error) {
	var result *sdk.CallToolResult
	err := s.runWithTimeout(ctx, func(ctx context.Context) (err error) {
		result, err = s.client.CallTool(ctx, &sdk.CallToolParams{Name: name, Arguments: json.RawMessage(arguments)})
		return err
	})
	if response, ok := errors.AsType[*jsonrpc.Error](err); ok && response.Code != codeRejected && !errors.Is(err, sdk.ErrConnectionClosed) {
		return tool.NewErrorResult("%s", response.Message), nil
	}
	if err != nil {
		return tool.Result{}, s.explainError(err)
	}
	return tool.Result{Text: formatContent(result), IsError: result.IsError}, nil
}

// formatContent returns the text blocks of result, one per line, with a note in place of each binary block.
func formatContent(result *sdk.CallToolResult) string {
	if len(result.Content) == 0 && result.StructuredContent != nil {
		encoded, _ := json.Marshal(result.StructuredContent) // the content was decoded from JSON
		return string(encoded)
	}
	lines := make([]string, len(result.Content))
	for i, content := range result.Content {
		lines[i] = formatBlock(content)
	}
	return strings.Join(lines, "\n")
}

func formatBlock(content sdk.Content) string {
	const binaryFormat = "[%s, %d bytes, not shown]"
	switch block := content.(type) {
	case *sdk.TextContent:
		return block.Text
	case *sdk.ImageContent:
		return fmt.Sprintf(binaryFormat, block.MIMEType, len(block.Data))
	case *sdk.AudioContent:
		return fmt.Sprintf(binaryFormat, block.MIMEType, len(block.Data))
	case *sdk.ResourceLink:
		return fmt.Sprintf("[%s](%s)", block.Name, block.URI)
	case *sdk.EmbeddedResource:
		if block.Resource != nil && block.Resource.Blob != nil {
			return fmt.Sprintf(binaryFormat, block.Resource.URI, len(block.Resource.Blob))
		}
		if block.Resource != nil {
			return block.Resource.Text
		}
	}
	return "[unsupported content]"
}

// HasOwnState implements tool.Session. An HTTP server that assigns no session ID cannot distinguish connections.
func (s *session) HasOwnState() bool { return s.process != nil || s.client.ID() != "" }

// Close implements tool.Session.
func (s *session) Close() {
	if s.process != nil {
		_ = s.process.Close() // a failure matters only during a call
	}
	_ = s.client.Close() // the server may have exited already
}
