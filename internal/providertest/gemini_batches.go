package providertest

import (
	"bytes"
	"encoding/json"
	"net/http"
	"strconv"
	"strings"

	"evalsh/internal/model"
)

func (s *Server) routeGeminiBatches(mux *http.ServeMux) {
	mux.HandleFunc("GET /v1beta/batches", func(w http.ResponseWriter, _ *http.Request) {
		sendJSON(w, jsonObject{"operations": s.describeBatches(func(b *batch) bool { return b.vendor == model.Gemini })})
	})
	mux.HandleFunc("GET /v1beta/batches/{id}", s.serveBatch)
}

func (s *Server) createGeminiBatch(w http.ResponseWriter, r *http.Request) {
	type inlinedRequest struct {
		Request  json.RawMessage
		Metadata struct{ Key string }
	}
	var params struct {
		Batch struct {
			DisplayName string
			InputConfig struct {
				Requests struct{ Requests []inlinedRequest }
			}
		}
	}
	err := json.NewDecoder(r.Body).Decode(&params)
	var items []batchItem
	for _, request := range params.Batch.InputConfig.Requests.Requests {
		items = append(items, batchItem{ID: request.Metadata.Key, URL: r.URL.Path, Body: request.Request})
	}
	s.createBatch(w, r, &batch{vendor: model.Gemini, metadata: jsonObject{"displayName": params.Batch.DisplayName}}, items, err)
}

func isGeminiBatchPath(urlPath string) bool {
	return strings.HasSuffix(urlPath, ":batchGenerateContent")
}

// buildGeminiResult returns an element of inlinedResponses. Its error has a gRPC code in place of the HTTP status.
func buildGeminiResult(id string, status int, body json.RawMessage) jsonObject {
	result := jsonObject{"metadata": jsonObject{"key": id}}
	if status == http.StatusOK {
		result["response"] = body
		return result
	}
	var failure struct{ Error struct{ Message string } }
	_ = json.Unmarshal(body, &failure) // a body in another format has no message
	result["error"] = jsonObject{"code": map[int]int{400: 3, 404: 5, 429: 8, 500: 13, 503: 14, 504: 4}[status], "message": failure.Error.Message}
	return result
}

func (b *batch) buildGeminiObject(ended bool) jsonObject {
	stats := jsonObject{"requestCount": strconv.Itoa(b.itemCount)}
	metadata := jsonObject{"displayName": b.metadata["displayName"], "createTime": b.creationTime, "state": "BATCH_STATE_RUNNING", "batchStats": stats}
	if ended {
		metadata["state"] = "BATCH_STATE_SUCCEEDED"
		stats["successfulRequestCount"] = strconv.Itoa(b.itemCount - b.failedCount)
		stats["failedRequestCount"] = strconv.Itoa(b.failedCount)
	}
	if ended && !b.isExpired {
		var results []json.RawMessage
		for line := range bytes.Lines(b.output) {
			results = append(results, line)
		}
		metadata["output"] = jsonObject{"inlinedResponses": jsonObject{"inlinedResponses": results}}
	}
	return jsonObject{"name": "batches/" + b.id, "metadata": metadata, "done": ended}
}
