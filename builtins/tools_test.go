package builtins

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"go.starlark.net/syntax"

	"evalsh/internal/dispatch"
	"evalsh/internal/plan"
	"evalsh/internal/providertest"
	"evalsh/internal/sharedtest"
	"evalsh/internal/transcript"
)

// openSession returns a session in directory that makes real calls, and the buffer that receives its output.
func openSession(t *testing.T, directory string, config dispatch.Config) (*Session, *strings.Builder) {
	t.Helper()
	output := new(strings.Builder)
	run, err := plan.OpenRun(plan.Options{
		File: filepath.Join(directory, "test.star"), OutputDirectory: filepath.Join(directory, "out"), Store: filepath.Join(directory, "store"),
		Stdout: output, Stderr: output, Dispatch: config,
	})
	if err != nil {
		t.Fatal(err)
	}
	return New(run), output
}

func TestRunArms_PassesStarlarkTestsOfConversations(t *testing.T) {
	for name, arguments := range map[string]string{
		"chat": `"openai/m"`, "responses": `"openai/m", api = "responses"`, "anthropic": `"anthropic/m"`, "gemini": `"gemini/m"`,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			server := providertest.StartServer(t, providertest.FollowScript)
			session, output := openSession(t, t.TempDir(), dispatch.Config{Registry: server.NewRegistry(), CapUSD: new(100.0)})
			src := fmt.Appendf(nil, `VENDOR = %q; MODEL = model(%s, max_tokens = 100, price = {"input": 1, "output": 2}); `, name, arguments)
			for _, outcome := range session.RunTests(t.Context(), "conversations.star", append(src, mustReadFile(t, "testdata/conversations.star")...)) {
				for _, failure := range outcome.Failures {
					t.Errorf("test %s: got %v, expected no failure", outcome.Name, failure)
				}
			}
			for _, expected := range []string{`long: description of add adds " Use it for sums."`, "    tools: add\n"} {
				if !strings.Contains(output.String(), expected) {
					t.Errorf("got the output %s, expected %q in it", output, expected)
				}
			}
		})
	}
}

// tauMessage is a message of a tau-bench trajectory.
type tauMessage struct {
	Role, Content string
	ToolCalls     []struct {
		Function struct{ Name, Arguments string }
	} `json:"tool_calls"`
}

// replayTrajectory returns the recorded reply to call. The model's name is the role to play, and the system prompt ends
// with the index of the trajectory.
func replayTrajectory(trajectories [][]tauMessage, call providertest.Call) (answer providertest.Answer) {
	index, _ := strconv.Atoi(call.System[strings.LastIndex(call.System, "#")+1:])
	replies := slices.DeleteFunc(slices.Clone(trajectories[index]), func(m tauMessage) bool { return m.Role != call.Model })
	replyCount := 0
	for _, turn := range transcript.SplitTurns(call.Messages) {
		if turn[0].IsModelOutput() {
			replyCount++
		}
	}
	if replyCount >= len(replies) {
		return providertest.Answer{Error: providertest.ErrorBadRequest}
	}
	answer.Text = replies[replyCount].Content
	for _, c := range replies[replyCount].ToolCalls {
		answer.ToolCalls = append(answer.ToolCalls, providertest.ToolCall{Name: c.Function.Name, Arguments: c.Function.Arguments})
	}
	return answer
}

func TestRunArms_ReproducesTauBenchTranscripts(t *testing.T) {
	t.Parallel()
	data := mustReadFile(t, sharedtest.GetPath(t, "real/tau-bench/gpt-4o-airline.json"))
	var episodes []struct{ Traj []tauMessage }
	if err := json.Unmarshal(data, &episodes); err != nil {
		t.Fatal(err)
	}
	var trajectories [][]tauMessage
	for _, episode := range episodes {
		trajectories = append(trajectories, episode.Traj)
	}
	server := providertest.StartServer(t, func(call providertest.Call) providertest.Answer { return replayTrajectory(trajectories, call) })
	session, output := openSession(t, t.TempDir(), dispatch.Config{Registry: server.NewRegistry()})
	step := 10
	if os.Getenv("EVALSH_TEST_ALL_EPISODES") != "" {
		step = 1
	}
	src := fmt.Appendf(nil, "STEP = %d; EPISODES = json.decode(%s); ", step, syntax.Quote(string(data), false))
	if err := session.ExecFile(t.Context(), "tau_bench.star", append(src, mustReadFile(t, "testdata/tau_bench.star")...)); err != nil {
		t.Fatalf("tau_bench.star: got %.2000v, expected no error", err)
	}
	t.Log(output)
}
