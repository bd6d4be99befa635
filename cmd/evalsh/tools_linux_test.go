package main

import (
	"encoding/json"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
	"syscall"
	"testing"

	"evalsh/internal/providertest"
)

// In each of 5 steps, the model increments three counters: in the state, in an MCP server and in a sandbox.
const statefulPlan = `
plan("paid", store = "store")
def increment(state):
    state["count"] += 1
    return state["count"]

tools = [define_tool(increment, "Increments."), connect_mcp(["mcp-fixture"]), "bash"]
step = [["increment", "{}"], ["counter_increment", "{}"], ["bash", json.encode({"command": "echo >> log; wc -l < log"})]]
cases = table([{"id": i, "script": json.encode([step] * 5 + ["done"]), "database": {"count": 0}} for i in range(20)])
m = model("openai/mock", base_url = param("url", ""), max_tokens = 10, price = {"input": 0, "output": 1000})
counting = arm("{id}", system = "{script}", tools = tools, state = "database", sandbox = create_sandbox())
runs = run_arms(cases, {"a": counting}, m, concurrency = 4)
assert.eq([int(result.strip()) for result in tool_calls(runs)["result"]], [count for count in range(1, 6) for _ in range(3)] * 20)
assert.eq([(r.state, r.restarts) for r in runs], [({"count": 5}, 0)] * 20)
`

// newToolStudy returns a study of plan whose model follows scripts, and adds a unique text to each reply.
func newToolStudy(t *testing.T, plan string) *paidStudy {
	s := newPaidStudy(t)
	s.flags = "--allow-exec"
	s.server.SetHandler(func(c providertest.Call) providertest.Answer {
		if hook := s.onCall.Load(); hook != nil {
			(*hook)()
		}
		answer := providertest.FollowScript(c)
		answer.Text += fmt.Sprintf(" #%d", c.Number)
		answer.InputTokens, answer.OutputTokens = 1, 10
		return answer
	})
	s.requireNoError(os.WriteFile(filepath.Join(s.dir, "plan.star"), []byte(plan), 0o666))
	return s
}

// TestRun_AppliesToolEffectsOnceAfterKill kills 4 runs, or the number in EVALSH_KILLS.
func TestRun_AppliesToolEffectsOnceAfterKill(t *testing.T) {
	t.Parallel()
	targetKillCount, err := strconv.Atoi(os.Getenv("EVALSH_KILLS"))
	if err != nil {
		targetKillCount = 4
	}
	rng := rand.New(rand.NewPCG(5, 6))
	for killCount := 0; killCount < targetKillCount; {
		s := newToolStudy(t, statefulPlan)
		studyKillCount := 0
		for killCount < targetKillCount && s.killRun(rng, 10*paidCallCount, false) {
			killCount++
			studyKillCount++
			s.checkStore()
		}
		s.requireExitStatus(s.startRun(10*paidCallCount, ":"), exitDone)
		s.checkStore()
		if repeatedCount := len(s.server.GetCalls()) - paidCallCount; repeatedCount > studyKillCount*maxInFlightCount {
			t.Fatalf("got %d repeated calls after %d kills, expected at most those in flight", repeatedCount, studyKillCount)
		}
	}
}

func TestRun_LeavesNoServerProcessAfterSignal(t *testing.T) {
	for _, signal := range []os.Signal{os.Interrupt, os.Kill} {
		t.Run(signal.String(), func(t *testing.T) {
			t.Parallel()
			// A child of the server, which ignores SIGTERM, has the pipe open until it ends.
			pipePath := filepath.Join(t.TempDir(), "pipe")
			arguments, _ := json.Marshal(map[string]string{"argument": "trap '' TERM; exec sleep 3000 > " + pipePath})
			script, _ := json.Marshal([][][]string{{{"shell", string(arguments)}}})
			s := newToolStudy(t, fmt.Sprintf(`
m = model("openai/mock", base_url = param("url", ""), price = {"input": 0, "output": 0})
run_arms(table([{"script": %q}]), {"a": arm("Go.", system = "{script}", tools = [connect_mcp(["mcp-fixture"], timeout = 3000)])}, m)`, script))
			s.requireNoError(syscall.Mkfifo(pipePath, 0o600))
			cmd := s.startRun(1, ":")
			pipe, err := os.Open(pipePath)
			s.requireNoError(err)
			defer pipe.Close()
			s.requireNoError(cmd.Process.Signal(signal))
			_ = cmd.Wait() // the error is the expected signal
			_, err = io.ReadAll(pipe)
			s.requireNoError(err)
		})
	}
}

func TestRunCommand_LeavesNoChildProcessAfterKillWithoutSandbox(t *testing.T) {
	t.Parallel()
	// cat ends when the child of the graded program closes the pipe. The delay lets evalsh notify its watchdog.
	runShell(t, t.TempDir(), `
mkfifo pipe
evalsh --allow-exec -e "$CODE" "pipe=$PWD/pipe" &
exec 3< pipe
kill -9 $!
timeout 60 cat <&3`, `CODE=command = ["sh", "-c", "sleep 0.5; sleep 3000 > $0 & wait", param("pipe", "")]
print(grade(table([{"output": "x"}]), graders.run_command(command, timeout = 3000, sandbox = "none"))["score"])`)
}

const realServersPlan = `
plan("servers", budget_usd = 1)
def call(name, **arguments):
    return [[name, json.encode(arguments)]]

def run_script(name, server, script):
    cases = table([{"script": json.encode(script + ["done"])}])
    m = model("openai/mock", base_url = %q, price = {"input": 0, "output": 0})
    calls = tool_calls(run_arms(cases, {name: arm("Go.", system = "{script}", tools = [server])}, m, repeats = 2))
    return [(c.is_error, c.result) for c in calls]

files = connect_mcp(["mcp-server-filesystem", "."])
results = run_script("files", files, [call("read_text_file", path = "a.txt"), call("write_file", path = "a.txt", content = "hi"), call("read_text_file", path = "a.txt")])
assert.eq([is_error for is_error, _ in results], [True, False, False] * 2)
assert.eq(results[2], (False, "hi"))
for name, server in [("stdio", connect_mcp(["mcp-server-everything", "stdio"])), ("http", connect_mcp(url = "http://127.0.0.1:3001/mcp"))]:
    results = run_script(name, server, [call("echo", message = "é"), call("get-sum", a = 2, b = 3), call("get-sum", a = "x"), call("get-tiny-image")])
    assert.eq(results[:2], [(False, "Echo: é"), (False, "The sum of 2 and 3 is 5.")])
    assert.true(results[2][0] and "[image/png, " in results[3][1])
`

// TestRun_UsesReferenceMCPServers requires EVALSH_TEST_MCP_BIN, the node_modules/.bin directory of an installation of
// @modelcontextprotocol/server-filesystem and server-everything. One of them listens on port 3001 of every interface,
// so run the test in a network namespace that has only loopback.
func TestRun_UsesReferenceMCPServers(t *testing.T) {
	binDirectory := os.Getenv("EVALSH_TEST_MCP_BIN")
	if binDirectory == "" {
		t.Skip("EVALSH_TEST_MCP_BIN is not set")
	}
	s := newToolStudy(t, "")
	s.requireNoError(os.WriteFile(filepath.Join(s.dir, "plan.star"), fmt.Appendf(nil, realServersPlan, s.server.BaseURL), 0o666))
	t.Log(runShell(t, s.dir, `
mkfifo ready
PORT=3001 "$BIN/mcp-server-everything" streamableHttp > /dev/null 2> ready &
server=$!
trap 'kill $server 2> /dev/null || :' EXIT
exec 3< ready
grep -q -m 1 listening <&3
evalsh freeze plan.star
PATH="$BIN:$PATH" evalsh run plan.star --allow-exec
kill $server
evalsh verify plan.star`, "BIN="+binDirectory))
}
