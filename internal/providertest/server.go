// Package providertest is a scriptable loopback server for tests. It implements the wire formats of
// OpenAI, Anthropic and Gemini, including errors and batches.
//
//	server := providertest.StartServer(t, func(c providertest.Call) providertest.Answer {
//		return providertest.Answer{Text: "echo: " + c.Prompt}
//	})
//	registry := server.NewRegistry() // every vendor's base URL is the server's
package providertest

import (
	"cmp"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"evalsh/internal/agent/claudecode"
	"evalsh/internal/agent/command"
	"evalsh/internal/model"
	"evalsh/internal/provider"
	"evalsh/internal/provider/anthropic"
	"evalsh/internal/provider/gemini"
	"evalsh/internal/provider/openai"
)

// Key is the fake API key that GetEnv sets for every hosted vendor.
const Key = "sk-made-up-0123456789abcdef"

// Answer describes a response, which the server encodes in the request's format.
type Answer struct {
	Text          string
	ReasoningText string
	StopReason    string     // a wire.Stop constant or a vendor's raw value; "" for a normal end
	ToolCalls     []ToolCall // made in parallel
	Tool          string     // with ToolInput, a shorthand for one more element of ToolCalls
	ToolInput     map[string]any

	// InputTokens includes the cached tokens and Output the reasoning. If both are 0, they are 20 and 5.
	InputTokens, CacheReadTokens, CacheWriteTokens, OutputTokens, ReasoningTokens int

	Error      ErrorKind
	RetryAfter time.Duration // the delay that Error requests from the client

	Status int // if not 0, Status and Body are sent unchanged
	Body   string
	Header http.Header // added to any answer

	Delay            time.Duration // before answering
	EventInterval    time.Duration // between the events of a stream
	ShouldDisconnect bool          // close the connection without answering
}

// Handler returns the answer to a call. It is called concurrently. It is not called for a request that the vendor would
// reject for an unmatched tool call ID, or for a tool call without the signature that came with it.
type Handler func(Call) Answer

// CycleTexts returns a Handler that answers with texts in cyclic order.
func CycleTexts(texts ...string) Handler {
	return func(c Call) Answer { return Answer{Text: texts[(c.Number-1)%len(texts)]} }
}

// RepeatAnswer returns a Handler that returns a for every call.
func RepeatAnswer(a Answer) Handler { return func(Call) Answer { return a } }

// Server is a running server.
type Server struct {
	URL     string // the base URL for anthropic/ and gemini/
	BaseURL string // URL + "/v1", for openai/ and compatible servers

	httpServer  *httptest.Server
	closeSignal chan struct{}
	closeOnce   sync.Once

	signatureByCallID sync.Map

	mutex                sync.Mutex
	handler              Handler
	calls                []Call
	files                map[string][]byte
	batches              []*batch
	isPaused             bool
	shouldDropNextSubmit bool
	maxBatchSize         *int // requests; nil for no limit
}

// StartServer starts a server that is closed when t ends.
func StartServer(t testing.TB, handler Handler) *Server {
	s := New(handler)
	t.Cleanup(s.Close)
	return s
}

// New starts a server, which the caller must Close.
func New(handler Handler) *Server {
	s := &Server{handler: handler, files: map[string][]byte{}, closeSignal: make(chan struct{})}
	mux := http.NewServeMux()
	for _, route := range []string{"/v1/chat/completions", "/v1/responses", "/v1/messages", "/v1beta/models/"} {
		mux.HandleFunc("POST "+route, s.serveCall)
	}
	s.routeBatches(mux)
	s.httpServer = httptest.NewServer(mux)
	s.URL = s.httpServer.URL
	s.BaseURL = s.httpServer.URL + "/v1"
	return s
}

// Close stops the server, after which connections to it are refused.
func (s *Server) Close() {
	s.closeOnce.Do(func() { close(s.closeSignal) })
	s.httpServer.Close()
}

// SetHandler replaces the handler.
func (s *Server) SetHandler(handler Handler) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.handler = handler
}

// GetCalls returns the calls received so far, including those in batches.
func (s *Server) GetCalls() []Call {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return slices.Clone(s.calls)
}

// GetEnv returns the variables that set every vendor's base URL to s, and its API key to Key.
func (s *Server) GetEnv() map[string]string {
	return map[string]string{
		"OPENAI_BASE_URL": s.BaseURL, "OPENAI_API_KEY": Key,
		"ANTHROPIC_BASE_URL": s.URL, "ANTHROPIC_API_KEY": Key,
		"GOOGLE_GEMINI_BASE_URL": s.URL, "GEMINI_API_KEY": Key,
		"OPENROUTER_BASE_URL": s.BaseURL, "OPENROUTER_API_KEY": Key,
		"OLLAMA_BASE_URL": s.BaseURL, "VLLM_BASE_URL": s.BaseURL, "LLAMACPP_BASE_URL": s.BaseURL,
	}
}

// NewRegistry returns a registry of the production drivers whose environment is s.GetEnv().
func (s *Server) NewRegistry() *provider.Registry { return NewRegistry(s.GetEnv()) }

// NewRegistry returns a registry of the production drivers whose environment is env. Of the process's
// variables it reads only PATH.
func NewRegistry(env map[string]string) *provider.Registry {
	getenv := func(name string) string {
		if value, ok := env[name]; ok || name != "PATH" {
			return value
		}
		return os.Getenv(name)
	}
	return provider.NewRegistry(getenv, map[string]provider.Driver{
		model.OpenAI: openai.New, model.Anthropic: anthropic.New, model.Gemini: gemini.New,
		model.Command: command.New, model.ClaudeCode: claudecode.New,
	})
}

// recordCall records c, and returns it with its sequence number and the handler's answer.
func (s *Server) recordCall(c Call) (Call, Answer) {
	s.mutex.Lock()
	c.Number = len(s.calls) + 1
	s.calls = append(s.calls, c)
	handler := s.handler
	s.mutex.Unlock()
	if err := s.checkConversation(c); err != nil {
		return c, renderRejection(err)
	}
	a := handler(c)
	a.ToolCalls = completeToolCalls(c, a)
	s.recordSignature(c, a)
	if a.InputTokens == 0 && a.OutputTokens == 0 {
		a.InputTokens, a.OutputTokens = 20, 5
	}
	return c, a
}

func (s *Server) serveCall(w http.ResponseWriter, r *http.Request) {
	if isGeminiBatchPath(r.URL.Path) {
		s.createGeminiBatch(w, r)
		return
	}
	body, _ := io.ReadAll(r.Body)
	c, a := s.recordCall(readCall(r.URL.Path, r.Header, body))
	select {
	case <-time.After(a.Delay):
	case <-r.Context().Done():
	case <-s.closeSignal:
		a.ShouldDisconnect = true
	}
	if a.ShouldDisconnect {
		panic(http.ErrAbortHandler)
	}
	maps.Copy(w.Header(), a.Header)
	if a.RetryAfter > 0 && c.API != model.Gemini {
		w.Header().Set("Retry-After-Ms", strconv.FormatInt(a.RetryAfter.Milliseconds(), 10))
	}
	status, reply := renderAnswer(c, a)
	isStreamed := c.Body["stream"] == true || strings.HasSuffix(r.URL.Path, ":streamGenerateContent")
	if isStreamed && status == http.StatusOK && a.Status == 0 {
		writeStream(w, r, c, a)
		return
	}
	w.Header().Set("Content-Type", cmp.Or(a.Header.Get("Content-Type"), "application/json"))
	w.WriteHeader(status)
	_, _ = io.WriteString(w, reply)
}
