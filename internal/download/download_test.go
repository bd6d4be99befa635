package download

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"evalsh/internal/digest"
	"evalsh/internal/vfs"
)

const (
	testContents = "abc"
	// contentsDigest is the first example of FIPS 180-2.
	contentsDigest = "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad"
)

func init() { firstRetryDelay = time.Microsecond }

// testServer is a loopback server that passes its handler the number of each request, from 1.
type testServer struct {
	*httptest.Server
	mutex    sync.Mutex
	requests []*http.Request
}

type numberedHandler func(number int, w http.ResponseWriter, r *http.Request)

func startServer(t *testing.T, handler numberedHandler) *testServer {
	s := new(testServer)
	s.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s.mutex.Lock()
		s.requests = append(s.requests, r)
		number := len(s.requests)
		s.mutex.Unlock()
		handler(number, w, r)
	}))
	t.Cleanup(s.Close)
	return s
}

func (s *testServer) listHeaderValues(name string) (values []string) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	for _, request := range s.requests {
		values = append(values, request.Header.Get(name))
	}
	return values
}

// serveText serves text with support for ranges, and drops the connection if the body exceeds maxBytes.
func serveText(w http.ResponseWriter, r *http.Request, text, etag string, maxBytes int) {
	if etag != "" {
		w.Header().Set("ETag", etag)
	}
	http.ServeContent(&droppingWriter{w, maxBytes}, r, "", time.Time{}, strings.NewReader(text))
}

func serveContents(_ int, w http.ResponseWriter, r *http.Request) {
	serveText(w, r, testContents, "", len(testContents))
}

type droppingWriter struct {
	http.ResponseWriter
	remainingBytes int
}

func (w *droppingWriter) Write(data []byte) (int, error) {
	count, err := w.ResponseWriter.Write(data[:min(len(data), w.remainingBytes)])
	w.remainingBytes -= count
	if count < len(data) {
		w.ResponseWriter.(http.Flusher).Flush()
		panic(http.ErrAbortHandler)
	}
	return count, err
}

func newRequest(url, hexDigest string) Request {
	return Request{URL: url, SHA256: hexDigest, MaxSizeMB: 1, ReportProgress: func(int64, int64) {}}
}

func fetchText(t *testing.T, cache *vfs.FS, request Request) string {
	t.Helper()
	file, err := FetchFile(t.Context(), cache, request)
	if err != nil {
		t.Fatal(err)
	}
	text, err := cache.ReadFile(file.Name)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func TestFetchFile_RecoversFromDroppedConnection(t *testing.T) {
	for name, c := range map[string]struct {
		firstText, firstETag, laterETag, hexDigest string
		ignoredHeader                              string
		expectedRanges                             []string
	}{
		"same ETag":                  {testContents, `"1"`, `"1"`, "", "", []string{"", "bytes=2-"}},
		"hash without ETag":          {testContents, "", "", contentsDigest, "", []string{"", "bytes=2-"}},
		"neither ETag nor hash":      {"xyz", "", "", "", "", []string{"", ""}},
		"weak ETag":                  {"xyz", `W/"1"`, `W/"1"`, "", "", []string{"", ""}},
		"changed file":               {"uvwxyz", `"1"`, `"2"`, "", "", []string{"", "bytes=2-"}},
		"server without ranges":      {testContents, `"1"`, `"1"`, "", "Range", []string{"", "bytes=2-"}},
		"server that lacks If-Range": {"xyz", `"1"`, `"2"`, "", "If-Range", []string{"", "bytes=2-", ""}},
	} {
		t.Run(name, func(t *testing.T) {
			server := startServer(t, func(number int, w http.ResponseWriter, r *http.Request) {
				r = r.Clone(r.Context())
				r.Header.Del(c.ignoredHeader)
				if number == 1 {
					serveText(w, r, c.firstText, c.firstETag, 2)
				}
				serveText(w, r, testContents, c.laterETag, len(testContents))
			})
			if got := fetchText(t, vfs.New(t.TempDir()), newRequest(server.URL+"/a.txt", c.hexDigest)); got != testContents {
				t.Errorf("got %q, expected %q", got, testContents)
			}
			if diff := cmp.Diff(c.expectedRanges, server.listHeaderValues("Range")); diff != "" {
				t.Errorf("result (-expected +actual):\n%s", diff)
			}
		})
	}
}

func TestFetchFile_ReassemblesFileAfterRandomDrops(t *testing.T) {
	for seed := range byte(10) {
		random := rand.NewChaCha8([32]byte{seed})
		data := make([]byte, 200_000)
		_, _ = random.Read(data)
		limits := rand.New(random).Perm(30_000)
		server := startServer(t, func(number int, w http.ResponseWriter, r *http.Request) {
			serveText(w, r, string(data), `"1"`, 1+limits[number])
		})
		if got := fetchText(t, vfs.New(t.TempDir()), newRequest(server.URL+"/a.bin", "")); digest.ComputeHex(got) != digest.ComputeHex(data) {
			t.Errorf("file hash for seed %d: got %s, expected %s", seed, digest.ComputeHex(got), digest.ComputeHex(data))
		}
	}
}

func TestFetchFile_LeavesNothingAfterError(t *testing.T) {
	respondWith := func(status int) numberedHandler {
		return func(_ int, w http.ResponseWriter, _ *http.Request) { w.WriteHeader(status) }
	}
	redirectTo := func(location string) numberedHandler {
		return func(_ int, w http.ResponseWriter, r *http.Request) { http.Redirect(w, r, location, http.StatusFound) }
	}
	for name, c := range map[string]struct {
		handler                  numberedHandler
		hexDigest, expectedError string
	}{
		"wrong hash":    {serveContents, strings.Repeat("0", 64), "sha256: got " + contentsDigest},
		"invalid hash":  {serveContents, "../abc", "expected 64 hexadecimal digits"},
		"partial file":  {func(_ int, w http.ResponseWriter, r *http.Request) { serveText(w, r, testContents, "", 2) }, "", "after 2 bytes: unexpected EOF"},
		"not found":     {respondWith(http.StatusNotFound), "", "404"},
		"no content":    {respondWith(http.StatusNoContent), "", "204"},
		"server error":  {respondWith(http.StatusBadGateway), "", "502"},
		"redirect loop": {redirectTo("/a.txt?signature=secret"), "", "more than 10 redirects"},
		"other scheme":  {redirectTo("ftp://127.0.0.1/a.txt"), "", "expected https"},
		"declared size": {func(_ int, w http.ResponseWriter, _ *http.Request) { w.Header().Set("Content-Length", "1000001") }, "", "raise max_size_mb"},
		"streamed size": {func(_ int, w http.ResponseWriter, _ *http.Request) {
			_, _ = w.Write(bytes.Repeat([]byte("a"), 1000001))
		}, "", "raise max_size_mb"},
		"no length": {func(_ int, w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Transfer-Encoding", "identity")
			fmt.Fprint(w, testContents)
		}, "", "pass sha256"},
	} {
		t.Run(name, func(t *testing.T) {
			directory := t.TempDir()
			_, err := FetchFile(t.Context(), vfs.New(directory), newRequest(startServer(t, c.handler).URL+"/a.txt?signature=secret", c.hexDigest))
			if err == nil || !strings.Contains(err.Error(), c.expectedError) || strings.Contains(err.Error(), "secret") {
				t.Errorf("got %v, expected %q and no query", err, c.expectedError)
			}
			if entries, _ := os.ReadDir(directory); len(entries) > 0 {
				t.Errorf("got %v, expected an empty cache", entries)
			}
		})
	}
}

func TestFetchFile_LeavesNothingAfterCancellation(t *testing.T) {
	server := startServer(t, func(_ int, w http.ResponseWriter, r *http.Request) {
		fmt.Fprint(w, testContents)
		w.(http.Flusher).Flush()
		<-r.Context().Done()
	})
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	request := newRequest(server.URL+"/a.txt", "")
	request.ReportProgress = func(int64, int64) { cancel() }
	directory := t.TempDir()
	_, err := FetchFile(ctx, vfs.New(directory), request)
	if entries, _ := os.ReadDir(directory); !errors.Is(err, context.Canceled) || len(entries) > 0 {
		t.Errorf("got %v and %v, expected context.Canceled and an empty cache", err, entries)
	}
}

func TestFetchFile_ReusesOnlyUnchangedFile(t *testing.T) {
	server := startServer(t, serveContents)
	cache := vfs.New(t.TempDir())
	fetchText(t, cache, newRequest(server.URL+"/a.txt", ""))
	fetchText(t, cache, newRequest(server.URL+"/a.txt", ""))
	offline := newRequest(server.URL+"/a.txt", strings.ToUpper(contentsDigest))
	offline.IsOffline = true
	fetchText(t, cache, offline)
	if err := cache.WriteFile(contentsDigest+"/a.txt", []byte("edited")); err != nil {
		t.Fatal(err)
	}
	if _, err := FetchFile(t.Context(), cache, offline); !errors.Is(err, ErrNotCached) {
		t.Errorf("got %v, expected ErrNotCached", err)
	}
	got := fetchText(t, cache, newRequest(server.URL+"/a.txt", ""))
	if requestCount := len(server.listHeaderValues("Range")); got != testContents || requestCount != 2 {
		t.Errorf("got %q after %d requests, expected %q after 2", got, requestCount, testContents)
	}
}

func TestFetchFile_SendsTokenOnlyToHub(t *testing.T) {
	storage := startServer(t, serveContents)
	hub := startServer(t, func(number int, w http.ResponseWriter, r *http.Request) {
		http.Redirect(w, r, []string{"/renamed", storage.URL + "/object"}[number-1], http.StatusFound)
	})
	t.Setenv("HF_ENDPOINT", hub.URL)
	t.Setenv("HF_TOKEN", "made-up")
	fetchText(t, vfs.New(t.TempDir()), newRequest("hf://datasets/lab/sums/a.txt", contentsDigest))
	fetchText(t, vfs.New(t.TempDir()), newRequest(storage.URL+"/a.txt", contentsDigest))
	got := [][]string{hub.listHeaderValues("Authorization"), storage.listHeaderValues("Authorization")}
	if diff := cmp.Diff([][]string{{"Bearer made-up", "Bearer made-up"}, {"", ""}}, got); diff != "" {
		t.Errorf("result (-expected +actual):\n%s", diff)
	}
}

// The expected URLs follow `hf_hub_url` of the Python package huggingface_hub.
func TestResolveURL_AcceptsOnlySupportedForms(t *testing.T) {
	const base = "https://127.0.0.1/datasets/lab/sums/resolve/"
	t.Setenv("HF_ENDPOINT", "https://127.0.0.1/")
	for text, expected := range map[string]string{
		"hf://datasets/lab/sums/main/test.parquet":              base + "main/main/test.parquet",
		"hf://datasets/lab/sums@v1.0/a b#?.csv":                 base + "v1.0/a%20b%23%3F.csv",
		"hf://datasets/lab/sums@refs/convert/parquet/0.parquet": base + "refs%2Fconvert%2Fparquet/0.parquet",
		"hf://datasets/lab/sums@refs%2Fpr%2F7/a.csv":            base + "refs%2Fpr%2F7/a.csv",
		"hf://datasets/lab/sums":                                "",
		"hf://datasets/lab/sums/*.csv":                          "",
		"hf://lab/model/config.json":                            "",
		"http://host.invalid/a.csv":                             "",
		"file:///a.csv":                                         "",
		"a.csv":                                                 "",
	} {
		got := ""
		if source, err := resolveURL(text); err == nil {
			got = source.String()
		}
		if got != expected {
			t.Errorf("%s: got %q, expected %q", text, got, expected)
		}
	}
}

func TestGetFileName_KeepsExtensionAndRemovesSpecialCharacters(t *testing.T) {
	for urlPath, expected := range map[string]string{
		"/x/a.jsonl.gz": "a.jsonl.gz", "/a[1]*.csv": "a_1__.csv", "/": "file", "": "file", "/..": "file",
		"/" + strings.Repeat("a", 300) + ".csv": strings.Repeat("a", 56) + ".csv",
	} {
		if got := getFileName(&url.URL{Path: urlPath}); got != expected {
			t.Errorf("%q: got %q, expected %q", urlPath, got, expected)
		}
	}
}
