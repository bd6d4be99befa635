//go:build unix

package command_test

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"evalsh/internal/model"
	"evalsh/internal/provider"
	"evalsh/internal/providertest"
	"evalsh/internal/transcript"
)

func newScriptRequest(text, prompt string) *model.Request {
	return &model.Request{
		Messages: []transcript.Message{{Role: transcript.User, Content: prompt}},
		Agent:    &model.Agent{Kind: model.Command, Command: []string{"sh", "-c", text, "sh", "{prompt}"}},
	}
}

func sendRequest(ctx context.Context, t *testing.T, r *model.Request) (*model.Reply, *model.Error) {
	t.Helper()
	if err := provider.ValidateRequest(r); err != nil {
		t.Fatal(err)
	}
	env := map[string]string{"ANTHROPIC_API_KEY": providertest.Key, "ANTHROPIC_BASE_URL": "http://127.0.0.1:1", "OPENAI_API_KEY": "sk-another-key"}
	client, err := providertest.NewRegistry(env).GetClient(r)
	if err != nil {
		t.Fatal(err)
	}
	reply, err := client.Call(ctx, r)
	if err != nil {
		return nil, model.AsError(err)
	}
	return reply, nil
}

func TestCall_PassesPromptUnchangedWithEmptyInput(t *testing.T) {
	const prompt = "$(echo no) `echo no` '\" {prompt}\n*"
	reply, err := sendRequest(t.Context(), t, newScriptRequest(`cat; printf '%s\n' "$1"`, prompt))
	if err != nil || reply.Text != prompt || len(reply.Transcript) != 2 {
		t.Errorf("got %+v, %v, expected the text %q and 2 messages", reply, err, prompt)
	}
}

func TestCall_RestrictsEnvironmentAndRedactsKeys(t *testing.T) {
	t.Setenv("MY_TOKEN", "private")
	r := newScriptRequest(`env | tee env.txt`, "")
	r.Agent.Env = map[string]string{"EVAL_MODE": "x"}
	reply, _ := sendRequest(t.Context(), t, r)
	if strings.Contains(reply.Text, "_KEY") || strings.Contains(reply.Text, "MY_TOKEN") || !strings.Contains(reply.Text, "EVAL_MODE=x") {
		t.Errorf("with no model: got %s, expected EVAL_MODE=x and no key or token", reply.Text)
	}
	lines := strings.Split(reply.Text, "\n")
	home := lines[slices.IndexFunc(lines, func(l string) bool { return strings.HasPrefix(l, "HOME=") })][len("HOME="):]
	if _, err := os.Stat(home); !os.IsNotExist(err) {
		t.Errorf("os.Stat of HOME %s: got %v, expected fs.ErrNotExist", home, err)
	}

	r.Model = model.Model{Vendor: "anthropic", Name: "m"}
	reply, _ = sendRequest(t.Context(), t, r)
	for _, text := range []string{reply.Text, reply.Transcript[1].Content, string(reply.Files[0].Data)} {
		if !strings.Contains(text, "ANTHROPIC_API_KEY=[key hidden]") || strings.Contains(text, "OPENAI") {
			t.Errorf("with a model: got %s, expected only a redacted ANTHROPIC_API_KEY", text)
		}
	}
	r.Model.BaseURL = "http://127.0.0.1:2"
	if reply, _ = sendRequest(t.Context(), t, r); strings.Contains(reply.Text, "_KEY") {
		t.Errorf("with a base_url: got %s, expected no API key", reply.Text)
	}
}

func TestCall_ReturnsCreatedAndModifiedFiles(t *testing.T) {
	outside := filepath.Join(t.TempDir(), "outside")
	if err := os.WriteFile(outside, []byte("private"), 0o600); err != nil {
		t.Fatal(err)
	}
	r := newScriptRequest(`mkdir d; cp in/same d/new; echo more >> log; ln -s "$1" link; mkfifo pipe; head -c 2000000 /dev/zero > big`, outside)
	r.Agent.Files = []model.File{{Path: "in/same", Data: []byte("a")}, {Path: "log", Data: []byte("b")}}
	reply, err := sendRequest(t.Context(), t, r)
	if err != nil {
		t.Fatal(err)
	}
	expected := []model.File{{Path: "big", IsOmitted: true}, {Path: "d/new", Data: []byte("a")}, {Path: "log", Data: []byte("bmore\n"), IsChanged: true}}
	if !reflect.DeepEqual(reply.Files, expected) {
		t.Errorf("got %+v, expected %+v", reply.Files, expected)
	}
}

func TestCall_SeparatesConcurrentRuns(t *testing.T) {
	var runs sync.WaitGroup
	for range 32 {
		runs.Go(func() {
			r := newScriptRequest("", "hi")
			r.Agent.Command = []string{"./agent"}
			r.Agent.Files = []model.File{{Path: "agent", Data: []byte("#!/bin/sh\necho $1 >> seen; cat seen")}}
			if reply, err := sendRequest(t.Context(), t, r); err != nil || reply.Text != "hi" {
				t.Errorf("got %+v, %v, expected the text hi", reply, err)
			}
		})
	}
	runs.Wait()
}

func TestCall_ClassifiesFailures(t *testing.T) {
	missing := newScriptRequest("", "")
	missing.Agent.Command = []string{"./no-such-agent"}
	for _, c := range []struct {
		request  *model.Request
		kind     model.Kind
		fragment string
	}{
		{newScriptRequest("echo half; echo broke >&2; exit 3", ""), model.KindFailed, "exit status 3: broke"},
		{newScriptRequest("yes", ""), model.KindFailed, "over 32 MiB"},
		{newScriptRequest("true", "a\x00b"), model.KindFailed, "NUL"},
		{newScriptRequest("true", strings.Repeat("x", 4<<20)), model.KindFailed, "too long"},
		{missing, model.KindFatal, "cannot start"},
	} {
		t.Run(c.fragment, func(t *testing.T) {
			if _, err := sendRequest(t.Context(), t, c.request); err == nil || err.Kind != c.kind || !strings.Contains(err.Message, c.fragment) {
				t.Errorf("got %v, expected kind %v and %q", err, c.kind, c.fragment)
			}
		})
	}
}

func TestCall_KillsProcessGroupOnTimeout(t *testing.T) {
	if _, err := exec.LookPath("ps"); err != nil {
		t.Skip("needs ps")
	}
	r := newScriptRequest(`(trap '' TERM; exec sleep 600 >/dev/null 2>&1) & echo $!; wait`, "")
	r.Agent.Timeout = time.Second
	_, err := sendRequest(t.Context(), t, r)
	if err == nil || err.Kind != model.KindFailed || !err.IsBilled || err.Message != "the agent timed out after 1s" {
		t.Fatalf("got %+v, expected a billed timeout after 1s", err)
	}
	for range 100 {
		state, _ := exec.Command("ps", "-o", "stat=", "-p", err.PartialReply.Text).Output()
		if s := strings.TrimSpace(string(state)); s == "" || s[0] == 'Z' {
			return
		}
		time.Sleep(50 * time.Millisecond)
	}
	t.Errorf("process %s: got state running, expected terminated", err.PartialReply.Text)
}

func TestCall_ReturnsRetryWhenContextEnds(t *testing.T) {
	ctx, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
	defer cancel()
	if _, err := sendRequest(ctx, t, newScriptRequest("sleep 600", "")); err == nil || err.Kind != model.KindRetry {
		t.Errorf("got %+v, expected the kind Retry", err)
	}
}
