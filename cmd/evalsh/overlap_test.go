//go:build unix

package main

import (
	"bufio"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"evalsh/internal/providertest"
)

// overlapPrelude defines paid models whose calls cost a cent each. With in_turn=True, wait reads each table immediately.
const overlapPrelude = `
PRICE = {"input": 0, "output": 1000}
subject = model("openai/subject", base_url = param("url", ""), max_tokens = 10, price = PRICE)
judge = graders.judge(model("openai/judge", base_url = param("url", ""), max_tokens = 10, price = PRICE), "Is right.", votes = 1)
IN_TURN = param("in_turn", False)
def wait(t):
    if IN_TURN:
        len(t)
    return t
def create_cases(name, count):
    return table([{"id": fmt("{}-{}", name, i), "target": "1"} for i in range(count)])
def run(name, count, m = subject, **options):
    return wait(run_arms(create_cases(name, count), {"a": "{id} a", "b": "{id} b"}, m, **options))
def score(t, grader, **options):
    return wait(grade(t, grader, **options))
tables = []
`

// answerOverlapCall answers after a random delay, with a text that depends only on the call.
func answerOverlapCall(c providertest.Call) providertest.Answer {
	answer := providertest.Answer{Text: c.Prompt, InputTokens: 1, OutputTokens: 10, Delay: rand.N(10 * time.Millisecond)}
	switch c.Model {
	case "judge":
		answer.Text = fmt.Sprintf(`{"reason": "by length", "pass": %v}`, len(c.Prompt)%2 == 0)
	case "locked":
		answer.Error = providertest.ErrorBadKey
	case "stalled":
		answer.Delay = time.Hour
	}
	return answer
}

// planResult is what a user can observe of a run.
type planResult struct {
	Stdout, Stderr string
	ExitStatus     int
	Files          []string
	CallCount      int
}

// runOverlapPlan runs overlapPrelude and body in directory, and interrupts it when it prints "interrupt".
func runOverlapPlan(t *testing.T, server *providertest.Server, directory, body string, args ...string) (result planResult) {
	t.Helper()
	if err := os.WriteFile(filepath.Join(directory, "plan.star"), []byte(overlapPrelude+body), 0o666); err != nil {
		t.Fatal(err)
	}
	var stderr strings.Builder
	cmd := exec.CommandContext(t.Context(), "evalsh", append([]string{"run", "plan.star", "url=" + server.BaseURL}, args...)...)
	cmd.Dir, cmd.Env, cmd.Stderr = directory, []string{"HOME=" + directory}, &stderr
	stdout, err := cmd.StdoutPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	for lines := bufio.NewScanner(stdout); lines.Scan(); {
		result.Stdout += lines.Text() + "\n"
		if lines.Text() == "interrupt" {
			_ = cmd.Process.Signal(os.Interrupt) // the exit status shows a failure
		}
	}
	_ = cmd.Wait() // the exit status is part of the result
	result.ExitStatus = cmd.ProcessState.ExitCode()
	result.Stderr = regexp.MustCompile(`127\.0\.0\.1:\d+`).ReplaceAllString(stderr.String(), "HOST")
	result.Files, _ = filepath.Glob(filepath.Join(directory, "*.csv"))
	for i, path := range result.Files {
		result.Files[i] = filepath.Base(path)
	}
	result.CallCount = len(server.GetCalls())
	return result
}

// generatePlan returns random statements, with ending among them.
func generatePlan(rng *rand.Rand, ending string) string {
	templates := []string{
		`tables.append(run("NAME", COUNT))`,
		`tables.append(score(run("NAME", COUNT), judge))`,
		`tables.append(score(run("NAME", COUNT), judge, budget_usd = 1))`,
		`tables.append(score(run("shared", COUNT), graders.contains()))`,
		`tables.append(score(run("NAME", COUNT), lambda r: print(r.output) or True))`,
		`create_cases("NAME", 1).write("NAME.csv")`,
	}
	var statements []string
	for i := range 6 {
		replacer := strings.NewReplacer("NAME", fmt.Sprint("s", i), "COUNT", fmt.Sprint(1+rng.IntN(4)))
		statements = append(statements, replacer.Replace(`print("NAME"); `+templates[rng.IntN(len(templates))]))
	}
	statements = slices.Insert(statements, 1+rng.IntN(4), ending)
	return strings.Join(statements, "\n") + "\nprint([t.select(\"item\", \"arm\", \"output\", \"score\", \"cost_usd\").rows() for t in tables])\n"
}

// TestRun_OverlapsAsIfInTurn generates 4 plans for each ending, or the number in EVALSH_SEEDS.
func TestRun_OverlapsAsIfInTurn(t *testing.T) {
	t.Parallel()
	seedCount, err := strconv.Atoi(os.Getenv("EVALSH_SEEDS"))
	if err != nil {
		seedCount = 4
	}
	for _, test := range []struct {
		name, ending, capUSD string
		exitStatus           int
		maySendMore          bool // whether the plan ends for a reason that is unknown when later calls start
	}{
		{"done", "pass", "10", exitDone, false},
		{"stop", `stop("enough")`, "10", exitStopped, false},
		{"error", `fail("wrong")`, "10", exitError, false},
		{"grader error", `score(run("x", 2), graders.exact(target = "absent"))`, "10", exitError, false},
		{"cap", `score(run("x", 9), judge)`, "0.3", exitUnfinished, false},
		{"job cap", `run("x", 3, budget_usd = 0.03)`, "10", exitUnfinished, true},
		{"rejected key", `run("x", 1, model("openai/locked", base_url = param("url", "")), concurrency = 1)`, "10", exitUnfinished, true},
		{"interrupt", `print("interrupt"); run("x", 1, model("openai/stalled", base_url = param("url", "")))`, "10", exitInterrupted, true},
	} {
		t.Run(test.name, func(t *testing.T) {
			t.Parallel()
			for seed := range uint64(seedCount) {
				body := generatePlan(rand.New(rand.NewPCG(seed, uint64(len(test.ending)))), test.ending)
				expected := runOverlapPlan(t, providertest.StartServer(t, answerOverlapCall), t.TempDir(), body, "--budget-usd", test.capUSD, "in_turn=True")
				got := runOverlapPlan(t, providertest.StartServer(t, answerOverlapCall), t.TempDir(), body, "--budget-usd", test.capUSD, "in_turn=False")
				if test.maySendMore {
					for _, result := range []*planResult{&expected, &got} {
						result.Stderr = regexp.MustCompile(`sent \d+`).ReplaceAllString(result.Stderr, "sent N")
						result.CallCount = 0
					}
				}
				if test.exitStatus == exitInterrupted { // the signal may precede or follow the next statement's notes
					expected.Stderr, got.Stderr = "", ""
				}
				if diff := cmp.Diff(expected, got); diff != "" || got.ExitStatus != test.exitStatus {
					t.Fatalf("seed %d: got exit status %d, expected %d; difference (-sequential +overlapped):\n%s\n%s\n%s", seed, got.ExitStatus, test.exitStatus, diff, body, got.Stderr)
				}
			}
		})
	}
}

// The first call is answered only after the judge has been called for a record of its own run and for one of the next.
func TestRun_JudgesRecordsBeforeTheirRunEnds(t *testing.T) {
	t.Parallel()
	var judged sync.WaitGroup
	judged.Add(2)
	handler := func(c providertest.Call) providertest.Answer {
		switch {
		case c.Prompt == "x-0 a":
			judged.Wait()
		case c.Model == "judge" && (strings.Contains(c.Prompt, "x-0 b") || strings.Contains(c.Prompt, "y-0 b")):
			judged.Done()
		}
		return answerOverlapCall(c)
	}
	got := runOverlapPlan(t, providertest.StartServer(t, handler), t.TempDir(), `print(len(concat([score(run(name, 1), judge) for name in ["x", "y"]])))`, "--budget-usd", "1")
	if got.Stdout != "4\n" || got.CallCount != 8 {
		t.Errorf("got %+v, expected 4 records from 8 calls", got)
	}
}

func TestRun_SendsShardOfEveryJobInOnePass(t *testing.T) {
	t.Parallel()
	const body = `
tables = [score(run("x", 4), judge), score(run("y", 5), lambda r: True), score(run("z", 2), judge), run("x", 4)]
print(len(concat(tables)))
`
	directory := t.TempDir()
	server := providertest.StartServer(t, answerOverlapCall)
	var got planResult
	for _, args := range [][]string{{"--shard", "0/3"}, {"--shard", "1/3"}, {"--shard", "2/3"}, {"--offline"}} {
		got = runOverlapPlan(t, server, directory, body, append(args, "--budget-usd", "3")...)
		if got.ExitStatus != exitDone {
			t.Fatalf("%q: got %+v, expected exit status 0", args, got)
		}
	}
	if got.Stdout != "30\n" || got.CallCount != 2*(4+5+2)+2*(4+2) {
		t.Errorf("got %+v, expected 34 calls and 30 records", got)
	}
}
