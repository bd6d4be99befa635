//go:build linux

package main

import (
	"encoding/json"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
)

// The plan has two calls for each case. Each round changes the prompt of one call.
const resumePlan = `
url, hint = param("url", ""), param("round", 0)
cases = table({"id": list(range(param("cases", 0)))})
cases = cases.derive(hint = lambda r: hint if r.id == 7 else 0, target = 1)
runs = run_arms(cases, {"control": "Case {id}", "treatment": "Case {id}, hint {hint}"}, model("openai/mock", base_url = url), concurrency = 64)
print(stats.paired(grade(runs, graders.number()))[0].n)
`

// startLongAnswerServer answers every call with about 2 KB of words, and counts the calls in calls.
func startLongAnswerServer(t testing.TB, calls *atomic.Int64) *httptest.Server {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		rng, text := rand.New(rand.NewPCG(uint64(calls.Add(1)), 0)), []byte{}
		for len(text) < 2048 {
			text = append(strconv.AppendUint(append(text, 'w'), rng.Uint64N(50_000), 36), ' ')
		}
		content, _ := json.Marshal(string(text) + "so 1")
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprintf(w, `{"object":"chat.completion","model":"mock","choices":[{"message":{"content":%s},"finish_reason":"stop"}],"usage":{"prompt_tokens":9,"completion_tokens":500}}`, content)
	}))
	t.Cleanup(server.Close)
	return server
}

// populateStore fills a store, and returns a function that resumes it with one call missing and returns its peak memory.
func populateStore(t testing.TB, recorded int) (resume func() (mebibytes float64)) {
	var calls atomic.Int64
	dir := t.TempDir()
	server := startLongAnswerServer(t, &calls)
	round := 0
	if err := os.WriteFile(filepath.Join(dir, "plan.star"), []byte(resumePlan), 0o666); err != nil {
		t.Fatal(err)
	}
	resume = func() float64 {
		cmd := exec.Command("evalsh", "run", "plan.star", "url="+server.URL, fmt.Sprint("cases=", recorded/2), fmt.Sprint("round=", round))
		cmd.Dir, cmd.Env = dir, []string{"HOME=" + dir}
		out, err := cmd.CombinedOutput()
		if err != nil || !strings.Contains(string(out), fmt.Sprintf("\n%d\n", recorded/2)) || calls.Load() != int64(recorded+round) {
			t.Fatalf("round %d: got error %v and %d calls, expected no error and %d calls; output:\n%s", round, err, calls.Load(), recorded+round, out)
		}
		round++
		return float64(cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss) / 1024
	}
	resume()
	return resume
}

func TestRun_SendsOnlyMissingCallOnResume(t *testing.T) {
	t.Parallel()
	populateStore(t, 8000)()
}

// BenchmarkResume resumes, grades and analyses 200,000 recorded calls of 2 KB, one of them missing.
func BenchmarkResume(b *testing.B) {
	resume := populateStore(b, 200_000)
	for b.Loop() {
		b.ReportMetric(resume(), "peak-MiB")
	}
}
