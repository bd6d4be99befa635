//go:build unix

package main

import (
	"bytes"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"evalsh/internal/providertest"
	"evalsh/internal/store"
)

// paidPlan makes its calls in three run_arms tasks, which overlap unless the budget is too low. Each call costs $0.01.
const (
	paidCallCount    = 120
	maxInFlightCount = 4
	paidPlan         = `
plan("paid", store = "store")
m = model("openai/mock", base_url = param("url", ""), max_tokens = 10, price = {"input": 0, "output": 1000})
parts = [table([{"id": fmt("{}-{}", part, i)} for i in range(20)]) for part in range(3)]
for r in concat([run_arms(cases, {"a": "{id} a", "b": "{id} b"}, m, concurrency = 4) for cases in parts]):
    print(r.output)
`
)

// paidStudy runs paidPlan against a server that never repeats an answer.
type paidStudy struct {
	t               *testing.T
	server          *providertest.Server
	dir             string
	flags           string // more arguments of evalsh run
	recordedAnswers map[store.Key]string
	onCall          atomic.Pointer[func()]
}

func newPaidStudy(t *testing.T) *paidStudy {
	s := &paidStudy{t: t, dir: t.TempDir()}
	s.server = providertest.StartServer(t, func(c providertest.Call) providertest.Answer {
		if hook := s.onCall.Load(); hook != nil {
			(*hook)()
		}
		return providertest.Answer{Text: fmt.Sprintf("%s #%d", c.Prompt, c.Number), InputTokens: 1, OutputTokens: 10}
	})
	s.requireNoError(os.WriteFile(filepath.Join(s.dir, "plan.star"), []byte(paidPlan), 0o666))
	return s
}

func (s *paidStudy) requireNoError(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}

// startRun runs the plan with a budget of capCalls calls, after the shell command shell.
func (s *paidStudy) startRun(capCalls int, shell string) *exec.Cmd {
	cmd := exec.Command("sh", "-c", shell+`; exec evalsh run plan.star url="$0" --budget-usd "$1" `+s.flags, s.server.BaseURL, fmt.Sprint(float64(capCalls)/100))
	cmd.Dir, cmd.Env = s.dir, []string{"PATH=" + os.Getenv("PATH"), "HOME=" + s.dir}
	cmd.Stdout, cmd.Stderr = new(bytes.Buffer), new(bytes.Buffer)
	s.requireNoError(cmd.Start())
	return cmd
}

func (s *paidStudy) requireExitStatus(cmd *exec.Cmd, status int) {
	s.t.Helper()
	_ = cmd.Wait() // the status is checked below
	if cmd.ProcessState.ExitCode() != status {
		s.t.Fatalf("got %v, expected exit status %d\n%s", cmd.ProcessState, status, cmd.Stderr)
	}
}

func (s *paidStudy) globCallFiles(pattern string) []string {
	paths, _ := filepath.Glob(filepath.Join(s.dir, "store/explore/calls", pattern))
	return paths
}

// checkStore checks that no answer recorded before is missing or changed, that none is
// duplicated, and that every call that the server received is charged.
func (s *paidStudy) checkStore() {
	s.t.Helper()
	recorded := store.New(filepath.Join(s.dir, "store/explore"))
	currentAnswers := map[store.Key]string{}
	charged := 0.0
	s.requireNoError(recorded.RefreshIndex(s.t.Context()))
	var indexEntries []*store.IndexEntry
	for m := range recorded.ListEntries() {
		charged += m.ChargeUSD
		if m.Kind == store.KindAnswer {
			indexEntries = append(indexEntries, m)
		}
	}
	outputs := make([]string, len(indexEntries))
	s.requireNoError(store.FetchEntries(s.t.Context(), indexEntries, func(i int, e *store.Entry) error { outputs[i] = e.Output; return nil }))
	for i, m := range indexEntries {
		currentAnswers[m.Key] = outputs[i]
	}
	if len(currentAnswers) != len(indexEntries) {
		s.t.Fatalf("answer count: got %d, expected %d (1 per call)", len(indexEntries), len(currentAnswers))
	}
	for key, text := range s.recordedAnswers {
		if currentAnswers[key] != text {
			s.t.Fatalf("stored answer: got %q, expected %q", currentAnswers[key], text)
		}
	}
	if calls := len(s.server.GetCalls()); charged < float64(calls)/100-1e-9 {
		s.t.Fatalf("charge for %d calls: got $%v, expected at least $0.01 per call", calls, charged)
	}
	s.recordedAnswers = currentAnswers
}

// finishRun runs the plan to its end, and checks that it printed exactly the recorded answers.
func (s *paidStudy) finishRun(maxRepeatedCount int) {
	s.t.Helper()
	cmd := s.startRun(10*paidCallCount, ":")
	s.requireExitStatus(cmd, exitDone)
	s.checkStore()
	printed := fmt.Sprint(cmd.Stdout)
	for text := range maps.Values(s.recordedAnswers) {
		if strings.Count("\n"+printed, "\n"+text+"\n") != 1 {
			s.t.Fatalf("stdout: got\n%s\nexpected exactly 1 line %q", printed, text)
		}
	}
	if repeated := len(s.server.GetCalls()) - paidCallCount; len(s.recordedAnswers) != paidCallCount || repeated > maxRepeatedCount || len(s.globCallFiles("journal-*")) > 0 {
		s.t.Fatalf("got %d answers, %d repeated calls and journals %q, expected %d, at most %d and none", len(s.recordedAnswers), repeated, s.globCallFiles("journal-*"), paidCallCount, maxRepeatedCount)
	}
}

// killRun sends SIGKILL after a random number of calls and, if sealing is true, once a .draft file exists. It reports
// whether the signal ended the process.
func (s *paidStudy) killRun(rng *rand.Rand, capCalls int, sealing bool) bool {
	var calls atomic.Int64
	s.onCall.Store(new(func() { calls.Add(1) }))
	cmd := s.startRun(capCalls, ":")
	ended := make(chan bool)
	callsBeforeKill := rng.Int64N(30)
	go func() { _ = cmd.Wait(); close(ended) }()
	for calls.Load() <= callsBeforeKill || sealing && len(s.globCallFiles(".work/*.draft")) == 0 {
		select {
		case <-ended:
			return false
		case <-time.After(50 * time.Microsecond):
		}
	}
	time.Sleep(time.Duration(rng.Int64N(int64(3 * time.Millisecond))))
	_ = cmd.Process.Kill() // the process may have exited already
	<-ended
	return !cmd.ProcessState.Exited()
}

// TestRun_RetainsAnswersAfterKill kills 6 runs, or the number in EVALSH_KILLS.
func TestRun_RetainsAnswersAfterKill(t *testing.T) {
	t.Parallel()
	targetKillCount, err := strconv.Atoi(os.Getenv("EVALSH_KILLS"))
	if err != nil {
		targetKillCount = 6
	}
	rng := rand.New(rand.NewPCG(1, 2))
	var killCount, tempFileCount int
	for killCount < targetKillCount {
		s := newPaidStudy(t)
		capCalls := paidCallCount - rng.IntN(40)
		studyKillCount := 0
		for killCount < targetKillCount && s.killRun(rng, capCalls, killCount%3 == 2) {
			killCount++
			studyKillCount++
			tempFileCount += len(s.globCallFiles(".work/*.draft"))
			s.checkStore()
			if lost := len(s.server.GetCalls()) - len(s.recordedAnswers); lost > studyKillCount*maxInFlightCount {
				t.Fatalf("after %d kills: got %d unrecorded answers, expected at most %d", studyKillCount, lost, studyKillCount*maxInFlightCount)
			}
		}
		if calls := len(s.server.GetCalls()); calls > capCalls {
			t.Fatalf("got %d calls, expected at most the cap of %d", calls, capCalls)
		}
		s.finishRun(studyKillCount * maxInFlightCount)
	}
	t.Logf("%d kills, %d of them with a sealed file half written", killCount, tempFileCount)
}

func TestRun_ResumesAfterFullDisk(t *testing.T) {
	t.Parallel()
	s := newPaidStudy(t)
	cmd := s.startRun(10*paidCallCount, "ulimit -f 16")
	s.requireExitStatus(cmd, exitUnfinished)
	s.checkStore()
	if len(s.recordedAnswers) == 0 || !strings.Contains(fmt.Sprint(cmd.Stderr), "cannot record calls") {
		t.Fatalf("got %d answers and stderr %s, expected some answers and a write error", len(s.recordedAnswers), cmd.Stderr)
	}
	s.finishRun(maxInFlightCount)
}

func TestRun_IgnoresTruncatedJournalLine(t *testing.T) {
	t.Parallel()
	s := newPaidStudy(t)
	for rng := rand.New(rand.NewPCG(3, 4)); !s.killRun(rng, 10*paidCallCount, false) || len(s.globCallFiles("journal-*")) == 0; {
		s = newPaidStudy(t)
	}
	s.checkStore()
	journal, err := os.OpenFile(s.globCallFiles("journal-*")[0], os.O_WRONLY|os.O_APPEND, 0)
	s.requireNoError(err)
	_, err = journal.WriteString(`{"v":1,"kind":"answer","key":"0a`)
	s.requireNoError(err)
	s.requireNoError(journal.Close())
	s.finishRun(maxInFlightCount)
}

func TestRun_SharesStoreBetweenProcesses(t *testing.T) {
	t.Parallel()
	s := newPaidStudy(t)
	first, second := s.startRun(paidCallCount, ":"), s.startRun(paidCallCount, ":")
	s.requireExitStatus(first, exitDone)
	s.requireExitStatus(second, exitDone)
	if fmt.Sprint(first.Stdout) != fmt.Sprint(second.Stdout) {
		t.Errorf("stdout of the second process: got %v, expected %v", second.Stdout, first.Stdout)
	}
	s.finishRun(0)
}

func TestRun_RetainsAnswersAfterInterrupt(t *testing.T) {
	t.Parallel()
	s := newPaidStudy(t)
	tenth, signalled := make(chan bool), make(chan bool)
	var calls atomic.Int64
	s.onCall.Store(new(func() {
		if calls.Add(1) == 10 {
			close(tenth)
			<-signalled
		}
	}))
	cmd := s.startRun(10*paidCallCount, ":")
	<-tenth
	s.requireNoError(cmd.Process.Signal(os.Interrupt))
	close(signalled)
	s.requireExitStatus(cmd, exitInterrupted)
	if journals := s.globCallFiles("journal-*"); len(journals) > 0 {
		t.Errorf("unsealed journals: got %q, expected none", journals)
	}
	s.finishRun(0)
}
