package provider

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"net/http/httptrace"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"evalsh/internal/model"
	"evalsh/internal/wire"
)

const maxErrorBodyBytes = 1 << 20

// getHTTPClient returns the shared client, whose idle pool can retain every connection of a concurrent
// run.
var getHTTPClient = sync.OnceValue(func() *http.Client {
	return &http.Client{Transport: classifyingTransport{&http.Transport{
		Proxy:               http.ProxyFromEnvironment,
		DialContext:         (&net.Dialer{Timeout: 15 * time.Second}).DialContext,
		TLSHandshakeTimeout: 15 * time.Second,
		ForceAttemptHTTP2:   true,
		// Pings detect connections that were closed while the machine was suspended.
		HTTP2:               &http.HTTP2Config{SendPingTimeout: 30 * time.Second},
		MaxIdleConnsPerHost: 4096,
		IdleConnTimeout:     90 * time.Second,
	}}}
})

// classifyingTransport converts every transport error and non-2xx response to a *model.Error before an SDK
// receives it. All vendors therefore share one classification, and no redirect is followed.
type classifyingTransport struct{ nextTransport http.RoundTripper }

func (c classifyingTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	var connected atomic.Bool // before a connection exists nothing is sent or billed
	trace := &httptrace.ClientTrace{GotConn: func(httptrace.GotConnInfo) { connected.Store(true) }}
	request = request.WithContext(httptrace.WithClientTrace(request.Context(), trace))
	if request.GetBody != nil && request.Body != nil {
		// The SDKs wrap the body, which makes net/http write it separately from the headers.
		if unwrapped, err := request.GetBody(); err == nil {
			_ = request.Body.Close()
			request.Body = unwrapped
		}
	}
	response, err := c.nextTransport.RoundTrip(request)
	switch {
	case err != nil && !connected.Load():
		return nil, model.Errorf(model.KindUnreachable, "cannot reach %s://%s: %v", request.URL.Scheme, request.URL.Host, err)
	case err != nil:
		return nil, model.NewIncompleteError(err)
	case response.StatusCode < http.StatusMultipleChoices:
		reportCapacity(request.Context(), response.Header)
		return response, nil
	}
	defer response.Body.Close()
	body, _ := io.ReadAll(io.LimitReader(response.Body, maxErrorBodyBytes)) // the status suffices for classification
	apiError := wire.DecodeAPIError(body)
	apiError.Status = response.StatusCode
	if response.StatusCode < http.StatusBadRequest {
		apiError.Message = "the server redirects to " + response.Header.Get("Location") + ", and redirects are not followed: set the base URL to the final URL"
	}
	e := ClassifyError(apiError, response.Header)
	if response.StatusCode == http.StatusNotFound {
		e.Message += " (at " + request.URL.String() + "); check the model's name and the base URL"
	}
	return nil, e
}

var bufferPool = sync.Pool{New: func() any { return new(bytes.Buffer) }}

// ReadReply decodes and closes a successful response in any vendor's format: an event
// stream, or one JSON body from a server that does not stream. ctx is the call's context.
func ReadReply(ctx context.Context, res *http.Response, effective model.EffectiveSettings) (*model.Reply, error) {
	defer res.Body.Close()
	response, err := readResponse(ctx, res)
	if errors.Is(err, wire.ErrTooLarge) {
		return nil, &model.Error{Kind: model.KindFailed, Message: err.Error(), IsBilled: true}
	}
	if classified, ok := errors.AsType[*model.Error](err); ok {
		return nil, classified
	}
	if err != nil {
		return nil, model.NewIncompleteError(err)
	}
	reply, failure := newReply(response, effective)
	if failure != nil {
		// The vendor accepted the call, so it may have charged for work already done.
		failure.IsBilled = failure.IsBilled || failure.Kind == model.KindRetry
		return nil, failure
	}
	return reply, nil
}

func readResponse(ctx context.Context, res *http.Response) (wire.Response, error) {
	if strings.HasPrefix(res.Header.Get("Content-Type"), "text/event-stream") {
		return wire.ReadStream(res.Body, newProgressReporter(ctx))
	}
	body := bufferPool.Get().(*bytes.Buffer)
	defer bufferPool.Put(body)
	body.Reset()
	byteCount, err := body.ReadFrom(io.LimitReader(res.Body, wire.MaxResponseBytes+1))
	if err != nil {
		return wire.Response{}, err
	}
	if byteCount > wire.MaxResponseBytes {
		return wire.Response{}, wire.ErrTooLarge
	}
	response, err := wire.DecodeResponse(body.Bytes())
	switch {
	case err != nil && bytes.HasPrefix(bytes.TrimSpace(body.Bytes()), []byte("<")):
		return response, model.Errorf(model.KindUnreachable, "the server sent a web page instead of an answer: check the base URL")
	case err != nil:
		return response, &model.Error{Kind: model.KindRetry, Message: err.Error() + ": " + body.String(), IsBilled: true}
	}
	return response, nil
}
