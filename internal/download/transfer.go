package download

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"strings"
	"time"

	"evalsh/internal/textfmt"
)

const (
	// maxFailures is the number of consecutive attempts without progress at which a transfer fails.
	maxFailures  = 5
	stallTimeout = time.Minute
)

// firstRetryDelay doubles with each consecutive failure. Tests shorten it.
var firstRetryDelay = 500 * time.Millisecond

// permanentError is an error that another attempt would repeat.
type permanentError struct{ error }

// transfer is the state of one download across its attempts.
type transfer struct {
	Request
	source *url.URL
	file   *os.File

	size       int64  // the number of bytes in file
	totalSize  int64  // -1 if unknown
	validator  string // the strong ETag or the Last-Modified of those bytes; may be empty
	stallTimer *time.Timer
}

// copyWithRetries writes the whole resource to t.file.
func (t *transfer) copyWithRetries(ctx context.Context) error {
	var maxSize int64
	for failureCount := 1; ; failureCount++ {
		err := t.copyRemainder(ctx)
		if urlError, ok := errors.AsType[*url.Error](err); ok {
			err = urlError.Err // its URL may contain credentials
		}
		if t.size > maxSize {
			maxSize = t.size
			failureCount = 1
		}
		if _, isPermanent := errors.AsType[permanentError](err); err == nil || isPermanent || failureCount == maxFailures {
			return err
		}
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-time.After(firstRetryDelay << (failureCount - 1)):
		}
	}
}

// copyRemainder sends one request, which resumes at t.size if a change of the resource would be detected.
func (t *transfer) copyRemainder(ctx context.Context) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	t.stallTimer = time.AfterFunc(stallTimeout, func() { cancel(fmt.Errorf("got no data for %s", stallTimeout)) })
	defer t.stallTimer.Stop()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, t.source.String(), nil)
	if err != nil {
		return permanentError{err}
	}
	request.Header.Set("Accept-Encoding", "identity") // ranges and the digest refer to the stored bytes
	if token := strings.TrimSpace(os.Getenv("HF_TOKEN")); token != "" && isHubURL(t.source) {
		request.Header.Set("Authorization", "Bearer "+token)
	}
	if t.size > 0 && (t.validator != "" || t.SHA256 != "") {
		request.Header.Set("Range", fmt.Sprintf("bytes=%d-", t.size))
		if t.validator != "" {
			request.Header.Set("If-Range", t.validator)
		}
	}
	response, err := (&http.Client{CheckRedirect: checkRedirect}).Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if err := t.acceptResponse(response); err != nil {
		return err
	}
	if _, err := io.Copy(t, response.Body); err != nil {
		return fmt.Errorf("after %s: %w", textfmt.FormatCount(int(t.size), "byte"), err)
	}
	if t.totalSize >= 0 && t.size != t.totalSize {
		return fmt.Errorf("got %d bytes, expected %d", t.size, t.totalSize)
	}
	return nil
}

// acceptResponse prepares t for the body of response, or returns an error if that body cannot be used.
func (t *transfer) acceptResponse(response *http.Response) error {
	switch status := response.StatusCode; {
	case status == http.StatusOK:
		t.size = 0
		t.totalSize = response.ContentLength
		t.validator = getValidator(response.Header)
	case status == http.StatusPartialContent, status == http.StatusRequestedRangeNotSatisfiable:
		var first, last int64
		contentRange := response.Header.Get("Content-Range")
		_, err := fmt.Sscanf(contentRange, "bytes %d-%d/%d", &first, &last, &t.totalSize)
		if err != nil || first != t.size || cmp.Or(getValidator(response.Header), t.validator) != t.validator {
			t.size = 0
			return fmt.Errorf("got Content-Range %q, expected the remainder of the same file", contentRange)
		}
	case status >= http.StatusInternalServerError, status == http.StatusTooManyRequests, status == http.StatusRequestTimeout:
		return fmt.Errorf("got status %s", response.Status)
	case isHubURL(t.source) && (status == http.StatusUnauthorized || status == http.StatusForbidden):
		return permanentError{fmt.Errorf("got status %s; check the name, and set HF_TOKEN for a private or gated data set", response.Status)}
	default:
		return permanentError{fmt.Errorf("got status %s", response.Status)}
	}
	endsAtClose := t.totalSize < 0 && response.ProtoMajor == 1 && len(response.TransferEncoding) == 0
	if endsAtClose && t.SHA256 == "" {
		return permanentError{errors.New("the response has no length, so a partial file would not be detected; pass sha256")}
	}
	if err := cmp.Or(t.checkSize(t.totalSize), t.file.Truncate(t.size)); err != nil {
		return permanentError{err}
	}
	return nil
}

// Write appends data to t.file.
func (t *transfer) Write(data []byte) (int, error) {
	t.stallTimer.Reset(stallTimeout)
	if err := t.checkSize(t.size + int64(len(data))); err != nil {
		return 0, permanentError{err}
	}
	if _, err := t.file.WriteAt(data, t.size); err != nil {
		return 0, permanentError{err}
	}
	t.size += int64(len(data))
	t.ReportProgress(t.size, t.totalSize)
	return len(data), nil
}

func (t *transfer) checkSize(size int64) error {
	if float64(size) > t.MaxSizeMB*1e6 {
		return fmt.Errorf("got at least %d bytes, expected at most max_size_mb = %v; raise max_size_mb", size, t.MaxSizeMB)
	}
	return nil
}

// getValidator returns the value for If-Range, which does not allow a weak ETag.
func getValidator(header http.Header) string {
	if etag := header.Get("ETag"); strings.HasPrefix(etag, `"`) {
		return etag
	}
	return header.Get("Last-Modified")
}
