// Package mcp provides the tools of Model Context Protocol servers, over stdio and streamable HTTP.
package mcp

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"

	"evalsh/internal/digest"
	"evalsh/internal/model"
	"evalsh/internal/suggest"
	"evalsh/internal/tool"
)

const (
	maxListedTools = 4096
	// placeholderBytes is the assumed size of the definitions of a server that a dry run has no listing of.
	placeholderBytes = 64 << 10
)

// Config describes a server and the tools of it that are offered to the model. Exactly one of Command and URL is set.
type Config struct {
	Command      []string
	Env          map[string]string
	FilePaths    []string // templates
	URL          string
	Timeout      time.Duration     // of the connection and of each call
	Tools        []string          // the server's names of the tools to offer; nil for all
	Descriptions map[string]string // replacements, by the server's name of the tool
}

// Source is the tool.Source of one server.
type Source struct {
	config Config
	server *tool.Server
}

// New validates config and returns its source. It does not connect.
func New(config Config) (*Source, error) {
	endpointURL, err := config.formatEndpoint()
	if err != nil {
		return nil, err
	}
	for name := range config.Env {
		if name == "" || strings.Contains(name, "=") {
			return nil, fmt.Errorf("env: got the name %q, expected a variable name", name)
		}
	}
	identity, _ := json.Marshal([]any{config.Command, config.Env, config.URL}) // strings always encode
	s := &Source{config: config}
	s.server = &tool.Server{
		EndpointURL: endpointURL, Identity: string(identity), RunsPrograms: len(config.Command) > 0, FilePaths: config.FilePaths,
		FetchListing: s.fetchListing,
		OpenSession: func(ctx context.Context, files []model.File) (tool.Session, error) {
			return s.openSession(ctx, files)
		},
	}
	return s, nil
}

// formatEndpoint returns the name of the server in the store and in messages. It omits a command's arguments and a
// URL's credentials and query, which may be secret.
func (c *Config) formatEndpoint() (string, error) {
	switch {
	case (len(c.Command) == 0) == (c.URL == ""):
		return "", errors.New("command, url: got both or neither, expected exactly one")
	case c.Tools != nil && len(c.Tools) == 0:
		return "", errors.New("tools: got an empty list, expected tool names, or None for all")
	case len(c.Command) > 0:
		return "mcp:" + c.Command[0], nil
	case len(c.Env)+len(c.FilePaths) > 0:
		return "", errors.New("env, files: got them with url, expected them only with command")
	}
	parsed, err := url.Parse(c.URL)
	if err != nil || parsed.Host == "" || parsed.Scheme != "http" && parsed.Scheme != "https" {
		return "", fmt.Errorf("url: got %q, expected an http or https URL", c.URL)
	}
	return "mcp:" + parsed.Scheme + "://" + parsed.Host + parsed.Path, nil
}

func (s *Source) String() string { return s.server.EndpointURL }

// GetServer implements tool.Source.
func (s *Source) GetServer() *tool.Server { return s.server }

// fetchListing returns the server's tools as a JSON list of model.Tool, with the server's names.
func (s *Source) fetchListing(ctx context.Context, files []model.File) (string, error) {
	session, err := s.openSession(ctx, files)
	if err != nil {
		return "", err
	}
	defer session.Close()
	var definitions []model.Tool
	err = session.runWithTimeout(ctx, func(ctx context.Context) error {
		for listed, err := range session.client.Tools(ctx, nil) {
			if err != nil {
				return err
			}
			if len(definitions) == maxListedTools {
				return fmt.Errorf("got over %d tools, expected at most that", maxListedTools)
			}
			schema, _ := json.Marshal(listed.InputSchema) // the schema was decoded from JSON
			definitions = append(definitions, model.Tool{Name: listed.Name, Description: listed.Description, Parameters: schema})
		}
		return nil
	})
	if err != nil {
		return "", fmt.Errorf("cannot list the tools: %w", session.explainError(err))
	}
	if len(definitions) == 0 {
		return "", errors.New("the server has no tools")
	}
	listing, err := json.Marshal(definitions)
	return string(listing), err
}

// ListTools implements tool.Source. The order is that of Config.Tools, or else the server's.
func (s *Source) ListTools(readListing tool.ListingReader) ([]*tool.Tool, error) {
	listing, err := readListing(s.server)
	if err != nil {
		return nil, err
	}
	if listing == "" {
		return []*tool.Tool{s.newPlaceholder()}, nil
	}
	var definitions []model.Tool
	if err := json.Unmarshal([]byte(listing), &definitions); err != nil {
		return nil, fmt.Errorf("%s: cannot decode the recorded listing: %w", s, err)
	}
	names := make([]string, len(definitions))
	for i, definition := range definitions {
		names[i] = definition.Name
	}
	selected := names
	if s.config.Tools != nil {
		selected = s.config.Tools
	}
	for _, name := range slices.Sorted(maps.Keys(s.config.Descriptions)) {
		if !slices.Contains(selected, name) {
			return nil, fmt.Errorf("%s: descriptions: %w", s, suggest.NewUnknownError("tool", name, selected))
		}
	}
	tools := make([]*tool.Tool, len(selected))
	for i, name := range selected {
		index := slices.Index(names, name)
		if index < 0 {
			return nil, fmt.Errorf("%s: tools: %w", s, suggest.NewUnknownError("tool", name, names))
		}
		definition := definitions[index]
		definition.Name = convertName(name)
		if description, ok := s.config.Descriptions[name]; ok {
			definition.Description = description
		}
		if err := definition.Validate(); err != nil {
			return nil, fmt.Errorf("%s: %w; omit it with tools = […]", s, err)
		}
		tools[i] = &tool.Tool{Definition: definition, Server: s.server, RemoteName: name}
	}
	return tools, nil
}

// convertName replaces the characters that MCP allows in a tool's name and the vendors do not.
func convertName(name string) string {
	name = regexp.MustCompile(`[^a-zA-Z0-9_-]`).ReplaceAllString(name, "_")
	return regexp.MustCompile(`^[0-9-]`).ReplaceAllString(name, "_$0")
}

// newPlaceholder returns a tool that represents all of the server's tools in a dry run.
func (s *Source) newPlaceholder() *tool.Tool {
	definition := model.Tool{
		Name:        "unlisted_" + digest.ComputeHex(s.server.Identity + fmt.Sprint(s.config.Tools))[:8],
		Description: strings.Repeat("x", placeholderBytes), Parameters: json.RawMessage(`{"type":"object"}`),
	}
	return &tool.Tool{Definition: definition, Server: s.server}
}
