package main

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/rogpeppe/go-internal/testscript"

	"evalsh/internal/providertest"
)

// newFixtureServer returns an MCP server whose state is one counter.
func newFixtureServer() *mcp.Server {
	server := mcp.NewServer(&mcp.Implementation{Name: "fixture"}, nil)
	addTool := func(name string, compute func(ctx context.Context, argument string) (string, error)) {
		definition := &mcp.Tool{Name: name, Description: "The tool " + name + ".", InputSchema: json.RawMessage(`{"type":"object"}`)}
		server.AddTool(definition, func(ctx context.Context, request *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
			var input struct{ Argument string }
			_ = json.Unmarshal(request.Params.Arguments, &input) // the argument is optional
			text, err := compute(ctx, input.Argument)
			return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: text}}}, err
		})
	}
	count := 0
	addTool("counter.increment", func(context.Context, string) (string, error) {
		count++
		return strconv.Itoa(count), nil
	})
	addTool("random", func(context.Context, string) (string, error) { return rand.Text(), nil })
	addTool("getenv", func(_ context.Context, name string) (string, error) { return "<" + os.Getenv(name) + ">", nil })
	addTool("reject", func(context.Context, string) (string, error) { return "", errors.New("rejected") })
	addTool("repeat", func(_ context.Context, size string) (string, error) {
		byteCount, err := strconv.Atoi(size)
		return strings.Repeat("x", byteCount), err
	})
	addTool("read", func(_ context.Context, path string) (string, error) {
		data, err := os.ReadFile(path)
		return strings.TrimSpace(string(data)), err
	})
	addTool("hang", func(ctx context.Context, _ string) (string, error) {
		select {
		case <-ctx.Done():
		case <-time.After(3 * time.Second):
		}
		return "", nil
	})
	addTool("shell", func(_ context.Context, script string) (string, error) {
		return "", exec.Command("sh", "-c", script).Run()
	})
	addTool("crash", func(context.Context, string) (string, error) {
		fmt.Fprintln(os.Stderr, "fixture crashed")
		os.Exit(7)
		return "", nil
	})
	return server
}

func serveFixtureOverStdio() {
	_ = newFixtureServer().Run(context.Background(), new(mcp.StdioTransport)) // Run returns when the client disconnects
}

func init() {
	// start-tool-servers starts a model that follows scripts, and MCP servers over HTTP: with a counter per session
	// at $MCP_URL, and without sessions at $SHARED_MCP_URL.
	scriptCommands["start-tool-servers"] = func(ts *testscript.TestScript, _ bool, _ []string) {
		server := providertest.New(providertest.FollowScript)
		ts.Defer(server.Close)
		for name, value := range server.GetEnv() {
			ts.Setenv(name, value)
		}
		echoServers.Store(ts, server)
		fixture := httptest.NewServer(mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return newFixtureServer() }, nil))
		ts.Defer(fixture.Close)
		ts.Setenv("MCP_URL", fixture.URL)
		shared := newFixtureServer()
		sessionless := httptest.NewServer(mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return shared }, &mcp.StreamableHTTPOptions{Stateless: true}))
		ts.Defer(sessionless.Close)
		ts.Setenv("SHARED_MCP_URL", sessionless.URL)
	}
}
