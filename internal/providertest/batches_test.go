package providertest

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"evalsh/internal/model"
	"evalsh/internal/provider"
)

func forEachBatcher(t *testing.T, test func(t *testing.T, server *Server, b provider.Batcher, items func(ids ...string) []provider.BatchItem)) {
	for _, name := range []string{"chat", "responses", "anthropic", "gemini"} {
		t.Run(name, func(t *testing.T) {
			errorKinds := map[string]ErrorKind{"b": ErrorBadRequest, "d": ErrorExpired, "e": ErrorBadKey}
			server := StartServer(t, func(c Call) Answer { return Answer{Text: "to " + c.Prompt, Error: errorKinds[c.Prompt]} })
			b, err := server.NewRegistry().GetBatcher(newRequest(modelsByAPI[name], model.Settings{}))
			if err != nil {
				t.Fatal(err)
			}
			test(t, server, b, func(ids ...string) (items []provider.BatchItem) {
				for _, id := range ids {
					r := newRequest(modelsByAPI[name], model.Settings{Temperature: new(0.5)})
					r.Messages[0].Content = id
					items = append(items, provider.BatchItem{ID: id, Request: r})
				}
				return items
			})
		})
	}
}

func TestReadResults_JoinsResultsByID(t *testing.T) {
	forEachBatcher(t, func(t *testing.T, server *Server, b provider.Batcher, items func(...string) []provider.BatchItem) {
		server.PauseBatches(true)
		id, err := b.SubmitBatch(t.Context(), "tag", items("a", "b", "c", "d", "e"))
		assertEqual(t, "submit", err, nil)
		state, _ := b.PollBatch(t.Context(), id)
		assertEqual(t, "running", []any{state.HasEnded, state.DoneCount, state.TotalCount}, []any{false, 0, 5})
		server.PauseBatches(false)
		state, _ = b.PollBatch(t.Context(), id)
		assertEqual(t, "ended", []any{state.HasEnded, state.DoneCount, state.TotalCount}, []any{true, 5, 5})

		got := map[string]string{}
		err = b.ReadResults(t.Context(), id, func(id string) *model.Request { return items(id)[0].Request }, func(r provider.BatchResult) error {
			if strings.Contains(formatValue(r), Key) {
				t.Errorf("batch result: got %s, expected no occurrence of the API key", formatValue(r))
			}
			if r.Err != nil {
				got[r.ID] = r.Err.Kind.String()
			} else {
				got[r.ID] = r.Reply.Text + " at " + formatValue(r.Reply.EffectiveSettings.Temperature)
			}
			return nil
		})
		assertEqual(t, "error", err, nil)
		assertEqual(t, "results", got, map[string]string{"a": "to a at 0.5", "b": "failed", "c": "to c at 0.5", "d": "retry", "e": "fatal"})

		diskFullErr := errors.New("disk full")
		assertEqual(t, "the caller's error", b.ReadResults(t.Context(), id, nil, func(provider.BatchResult) error { return diskFullErr }), diskFullErr)
		if size, sent := b.GetRequestSize(items("a")[0].Request), len(server.GetCalls()[0].RawBody); size < int64(sent)+64 {
			t.Errorf("GetRequestSize returned %d for a body of %d bytes and its id, expected at least %d", size, sent, sent+64)
		}
	})
}

func TestFindBatch_FindsInterruptedSubmission(t *testing.T) {
	forEachBatcher(t, func(t *testing.T, server *Server, b provider.Batcher, items func(...string) []provider.BatchItem) {
		earlier, _ := b.SubmitBatch(t.Context(), "earlier", items("a", "c"))
		submission := provider.Submission{Tag: "lost", IDs: []string{"a", "c"}, SubmitTime: time.Now(), KnownBatchIDs: []string{earlier}}
		id, err := b.FindBatch(t.Context(), submission)
		assertEqual(t, "before it arrived", []any{id, err}, []any{"", nil})

		server.DropNextSubmit()
		_, err = b.SubmitBatch(t.Context(), "lost", items("a", "c"))
		assertEqual(t, "may exist", model.AsError(err).IsBilled, true)
		_, err = b.SubmitBatch(t.Context(), "another study's", items("x", "y"))
		assertEqual(t, "submit", err, nil)

		server.PauseBatches(true)
		if id, err := b.FindBatch(t.Context(), submission); id != "batch_2" && (err == nil || model.AsError(err).Kind != model.KindRetry) {
			t.Errorf("while it runs: got %q, %v, expected batch_2 or a retryable error", id, err)
		}
		server.PauseBatches(false)
		id, err = b.FindBatch(t.Context(), submission)
		assertEqual(t, "after it ended", []any{id, err}, []any{"batch_2", nil})
	})
}

func TestGetBatcher_RejectsVendorWithoutBatchAPI(t *testing.T) {
	for _, m := range []model.Model{{Vendor: "openrouter", Name: "x"}, {Vendor: "ollama", Name: "x"}} {
		_, err := StartServer(t, CycleTexts("")).NewRegistry().GetBatcher(newRequest(m, model.Settings{}))
		assertEqual(t, m.ID(), model.AsError(err).Kind, model.KindFatal)
	}
}

func TestPollBatch_ClassifiesRejectedBatch(t *testing.T) {
	for code, expected := range map[string]model.Error{
		"token_limit_exceeded": {Kind: model.KindRetry, Cause: model.CauseQueueLimit},
		"invalid_json_line":    {Kind: model.KindFatal, Cause: model.CauseUnrecognized},
	} {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			sendJSON(w, jsonObject{"id": "b", "status": "failed", "errors": jsonObject{"data": []jsonObject{{"code": code, "message": "no, " + Key}}}})
		}))
		defer server.Close()
		b, _ := NewRegistry(map[string]string{"OPENAI_BASE_URL": server.URL, "OPENAI_API_KEY": Key}).GetBatcher(newRequest(modelsByAPI["chat"], model.Settings{}))
		state, err := b.PollBatch(t.Context(), "b")
		assertEqual(t, code, []any{err, state.HasEnded, state.Failure}, []any{nil, true, &model.Error{Kind: expected.Kind, Cause: expected.Cause, Message: "batch b was rejected: no, [key hidden]"}})
	}
}
