package dispatch

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"slices"
	"sync"
	"time"

	"evalsh/internal/dispatch/limit"
	"evalsh/internal/model"
	"evalsh/internal/provider"
)

const fakeKey = "sk-made-up-0123456789abcdef"

// Errors as a driver classifies them.
var (
	invalidKey        = &model.Error{Kind: model.KindFatal, Status: 401, Message: "HTTP 401: wrong key " + fakeKey}
	quotaError        = &model.Error{Kind: model.KindFatal, Status: 429, Message: "HTTP 429: no quota"}
	badRequest        = &model.Error{Kind: model.KindFailed, Status: 400, Message: "HTTP 400: too long for " + fakeKey}
	temperatureError  = &model.Error{Kind: model.KindRejected, Status: 400, Message: "HTTP 400: no temperature", Setting: model.SettingTemperature}
	serverError       = &model.Error{Kind: model.KindRetry, Status: 500, Message: "HTTP 500"}
	badGateway        = &model.Error{Kind: model.KindRetry, Status: 502, Message: "HTTP 502", IsBilled: true}
	connectionReset   = &model.Error{Kind: model.KindRetry, Message: "the answer did not arrive", IsBilled: true}
	unreachableError  = &model.Error{Kind: model.KindUnreachable, Message: "cannot reach it"}
	batchExpiredError = &model.Error{Kind: model.KindRetry, Message: "expired"}
)

func newRateLimitError(retryAfter time.Duration) *model.Error {
	return &model.Error{Kind: model.KindRateLimited, Status: 429, Message: "HTTP 429", RetryAfter: retryAfter}
}

type request struct {
	Settings      model.Settings
	Number        int // counted from 1
	Model, Prompt string
	InFlightCount int // this request included
}

type response struct {
	Text         string
	OutputTokens int64         // 5 if 0
	Delay        time.Duration // 10 ms if 0
	Err          *model.Error
}

type handler func(request) response

func echoPrompt(r request) response { return response{Text: "to " + r.Prompt} }

func repeatResponse(r response) handler { return func(request) response { return r } }

func cycleTexts(texts ...string) handler {
	return func(r request) response { return response{Text: texts[(r.Number-1)%len(texts)]} }
}

// failIf returns a handler that returns failure for the requests that satisfy isFailing, and echoes the others.
func failIf(failure *model.Error, isFailing func(request) bool) handler {
	return func(r request) response {
		if isFailing(r) {
			return response{Err: failure}
		}
		return echoPrompt(r)
	}
}

// fakeVendor is an in-memory provider.Client and provider.Batcher, so it runs on the fake clock of testing/synctest.
type fakeVendor struct {
	mutex         sync.Mutex
	handler       handler // invoked under mutex
	requests      []request
	inFlightCount int

	results                   map[string][]provider.BatchResult // by the batch's tag, which is also its id
	isBatchRunning            bool                              // no batch ends
	shouldDropNextSubmitReply bool
	getSubmitError            func() *model.Error // nil if every batch is accepted
}

func (v *fakeVendor) Call(ctx context.Context, r *model.Request) (*model.Reply, error) {
	v.mutex.Lock()
	v.inFlightCount++
	received := request{r.Settings, len(v.requests) + 1, r.Model.Name, r.Messages[0].Content, v.inFlightCount}
	v.requests = append(v.requests, received)
	answer := v.handler(received)
	v.mutex.Unlock()
	err := limit.SleepWithContext(ctx, cmp.Or(answer.Delay, 10*time.Millisecond))
	v.mutex.Lock()
	v.inFlightCount--
	v.mutex.Unlock()
	if err != nil {
		return nil, connectionReset
	}
	if answer.Err != nil {
		return nil, answer.Err
	}
	usage := model.Usage{Input: new(int64(20)), Output: new(cmp.Or(answer.OutputTokens, 5))}
	return &model.Reply{Text: answer.Text, EffectiveSettings: r.Settings, Usage: usage}, nil
}

// constantClient is a provider.Client that returns one reply.
type constantClient model.Reply

func (c constantClient) Call(context.Context, *model.Request) (*model.Reply, error) {
	return new(model.Reply(c)), nil
}

func (*fakeVendor) GetLimits() (int, int64) { return 1000, 1000 }

func (*fakeVendor) GetRequestSize(*model.Request) int64 { return 1 }

// SubmitBatch executes items immediately, in reverse order.
func (v *fakeVendor) SubmitBatch(ctx context.Context, tag string, items []provider.BatchItem) (string, error) {
	if v.getSubmitError != nil {
		if failure := v.getSubmitError(); failure != nil {
			return "", failure
		}
	}
	for _, item := range slices.Backward(items) {
		result := provider.BatchResult{ID: item.ID}
		var err error
		if result.Reply, err = v.Call(ctx, item.Request); err != nil {
			result.Err = model.AsError(err)
		}
		v.results[tag] = append(v.results[tag], result)
	}
	if v.shouldDropNextSubmitReply {
		v.shouldDropNextSubmitReply = false
		return "", connectionReset
	}
	return tag, nil
}

func (v *fakeVendor) FindBatch(_ context.Context, s provider.Submission) (string, error) {
	if v.results[s.Tag] == nil {
		return "", nil
	}
	return s.Tag, nil
}

func (v *fakeVendor) PollBatch(_ context.Context, id string) (provider.BatchState, error) {
	if v.results[id] == nil {
		return provider.BatchState{}, &model.Error{Kind: model.KindFatal, Status: http.StatusNotFound, Message: fmt.Sprint("no batch ", id)}
	}
	return provider.BatchState{HasEnded: !v.isBatchRunning}, nil
}

func (v *fakeVendor) ReadResults(_ context.Context, id string, _ func(string) *model.Request, visit func(provider.BatchResult) error) error {
	for _, result := range v.results[id] {
		if err := visit(result); err != nil {
			return err
		}
	}
	return nil
}

// newRegistry returns a registry whose driver returns client. Its loopback address is never dialed.
func newRegistry(driver string, client provider.Client) *provider.Registry {
	env := map[string]string{"OPENAI_BASE_URL": "http://127.0.0.1/v1", "OPENAI_API_KEY": fakeKey}
	connect := func(provider.Connection) (provider.Client, error) { return client, nil }
	return provider.NewRegistry(func(name string) string { return env[name] }, map[string]provider.Driver{driver: connect})
}
