package providertest

import (
	"io"
	"net/http"
	"net/http/httptest"
	"testing"

	"evalsh/internal/model"
)

// BenchmarkChat measures a complete call to a server that returns a constant body.
func BenchmarkChat(b *testing.B) {
	_, reply := renderAnswer(Call{API: model.APIChat}, Answer{Text: "The answer is 4"})
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		_, _ = io.WriteString(w, reply)
	}))
	defer server.Close()
	registry, r := NewRegistry(nil), newRequest(model.Model{Vendor: "openai", Name: "m", BaseURL: server.URL}, model.Settings{})
	b.ReportAllocs()
	b.SetParallelism(32)
	b.RunParallel(func(pb *testing.PB) {
		for pb.Next() {
			if _, err := sendRequest(b.Context(), registry, r); err != nil {
				b.Error(err)
			}
		}
	})
}
