package providertest

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"slices"
	"time"

	"evalsh/internal/model"
)

type batch struct {
	id, vendor             string
	creationTime           time.Time
	metadata               jsonObject
	itemCount, failedCount int
	output, errors         []byte
	isOverLimit, isExpired bool
}

type batchItem struct {
	ID     string          `json:"custom_id"`
	URL    string          `json:"url"`
	Body   json.RawMessage `json:"body"`
	Params json.RawMessage `json:"params"`
}

// CountBatches returns the number of batches created. The handler answers a batch's calls at its
// creation, and the results are in reverse order.
func (s *Server) CountBatches() int {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return len(s.batches)
}

// PauseBatches keeps every batch in progress until it is called with false.
func (s *Server) PauseBatches(isPaused bool) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.isPaused = isPaused
}

// DropNextSubmit makes the server create the next batch and then close the connection without a
// response.
func (s *Server) DropNextSubmit() {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.shouldDropNextSubmit = true
}

// LimitBatchSize makes each OpenAI batch of more than maxRequests fail with the queue-limit error.
func (s *Server) LimitBatchSize(maxRequests int) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.maxBatchSize = &maxRequests
}

// ExpireBatchResults deletes the results of every existing batch.
func (s *Server) ExpireBatchResults() {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	for _, b := range s.batches {
		b.isExpired = true
		delete(s.files, b.id)
		delete(s.files, b.id+"-errors")
	}
}

func (s *Server) routeBatches(mux *http.ServeMux) {
	mux.HandleFunc("POST /v1/files", s.serveUpload)
	mux.HandleFunc("POST /v1/batches", s.createOpenAIBatch)
	mux.HandleFunc("POST /v1/messages/batches", s.createAnthropicBatch)
	mux.HandleFunc("GET /v1/files/{id}/content", s.serveDownload)
	mux.HandleFunc("GET /v1/messages/batches/{id}/results", s.serveDownload)
	for vendor, route := range map[string]string{model.OpenAI: "/v1/batches", model.Anthropic: "/v1/messages/batches"} {
		mux.HandleFunc("GET "+route, func(w http.ResponseWriter, _ *http.Request) {
			sendJSON(w, jsonObject{"data": s.describeBatches(func(b *batch) bool { return b.vendor == vendor }), "has_more": false})
		})
		mux.HandleFunc("GET "+route+"/{id}", s.serveBatch)
	}
	s.routeGeminiBatches(mux)
}

func (s *Server) serveBatch(w http.ResponseWriter, r *http.Request) {
	if found := s.describeBatches(func(b *batch) bool { return b.id == r.PathValue("id") }); len(found) == 1 {
		sendJSON(w, found[0])
	} else {
		http.NotFound(w, r)
	}
}

func sendJSON(w http.ResponseWriter, v any) {
	w.Header().Set("Content-Type", "application/json")
	_, _ = io.WriteString(w, encodeJSON(v))
}

func (s *Server) serveUpload(w http.ResponseWriter, r *http.Request) {
	file, _, err := r.FormFile("file")
	if err != nil || r.FormValue("purpose") != "batch" {
		http.Error(w, "expected a file whose purpose is batch", http.StatusBadRequest)
		return
	}
	data, _ := io.ReadAll(file)
	s.mutex.Lock()
	defer s.mutex.Unlock()
	id := fmt.Sprint("file-", len(s.files)+1)
	s.files[id] = data
	sendJSON(w, jsonObject{"id": id, "object": "file", "purpose": "batch"})
}

func (s *Server) getFile(id string) []byte {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return s.files[id]
}

func (s *Server) serveDownload(w http.ResponseWriter, r *http.Request) {
	if data := s.getFile(r.PathValue("id")); data != nil {
		_, _ = w.Write(data)
	} else {
		http.NotFound(w, r)
	}
}

func (s *Server) createOpenAIBatch(w http.ResponseWriter, r *http.Request) {
	var params struct {
		File     string `json:"input_file_id"`
		Metadata jsonObject
	}
	err := json.NewDecoder(r.Body).Decode(&params)
	var items []batchItem
	for line := range bytes.Lines(s.getFile(params.File)) {
		if err == nil {
			items = append(items, batchItem{})
			err = json.Unmarshal(line, &items[len(items)-1])
		}
	}
	s.createBatch(w, r, &batch{vendor: model.OpenAI, metadata: params.Metadata}, items, err)
}

func (s *Server) createAnthropicBatch(w http.ResponseWriter, r *http.Request) {
	var params struct{ Requests []batchItem }
	err := json.NewDecoder(r.Body).Decode(&params)
	for i := range params.Requests {
		item := &params.Requests[i]
		item.URL, item.Body = "/v1/messages", item.Params
	}
	s.createBatch(w, r, &batch{vendor: model.Anthropic}, params.Requests, err)
}

func (s *Server) createBatch(w http.ResponseWriter, r *http.Request, b *batch, items []batchItem, err error) {
	if err != nil || len(items) == 0 || slices.ContainsFunc(items, func(i batchItem) bool { return i.ID == "" || len(i.ID) > 64 }) {
		http.Error(w, "expected requests in JSON, with ids of 1 to 64 characters", http.StatusBadRequest)
		return
	}
	b.creationTime = time.Now()
	b.itemCount = len(items)
	s.mutex.Lock()
	b.isOverLimit = b.vendor == model.OpenAI && s.maxBatchSize != nil && b.itemCount > *s.maxBatchSize
	s.mutex.Unlock()
	if b.isOverLimit {
		items = nil
	}
	for _, item := range slices.Backward(items) {
		call := readCall(item.URL, r.Header, item.Body)
		call.BatchID = item.ID
		b.addResult(s.recordCall(call))
	}
	s.mutex.Lock()
	b.id = fmt.Sprint("batch_", len(s.batches)+1)
	s.batches = append(s.batches, b)
	s.files[b.id], s.files[b.id+"-errors"] = b.output, b.errors
	drop := s.shouldDropNextSubmit
	s.shouldDropNextSubmit = false
	s.mutex.Unlock()
	if drop {
		panic(http.ErrAbortHandler)
	}
	sendJSON(w, b.buildObject(false))
}

func (b *batch) addResult(c Call, a Answer) {
	status, text := renderAnswer(c, a)
	body := json.RawMessage(text)
	line := jsonObject{"custom_id": c.BatchID}
	destination := &b.output
	switch {
	case b.vendor == model.Gemini:
		line = buildGeminiResult(c.BatchID, status, body)
	case b.vendor == model.OpenAI && a.Error == ErrorExpired:
		line["error"] = jsonObject{"code": "batch_expired", "message": "the completion window expired"}
	case b.vendor == model.OpenAI:
		line["response"] = jsonObject{"status_code": status, "body": body}
	case a.Error == ErrorExpired:
		line["result"] = jsonObject{"type": "expired"}
	case status == http.StatusOK:
		line["result"] = jsonObject{"type": "succeeded", "message": body}
	default:
		line["result"] = jsonObject{"type": "errored", "error": body}
	}
	if status != http.StatusOK {
		b.failedCount++
		if b.vendor == model.OpenAI {
			destination = &b.errors
		}
	}
	*destination = append(*destination, encodeJSON(line)+"\n"...)
}

// describeBatches returns the JSON objects of the batches that satisfy include, newest first.
func (s *Server) describeBatches(include func(*batch) bool) []jsonObject {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	list := []jsonObject{}
	for _, b := range slices.Backward(s.batches) {
		if include(b) {
			list = append(list, b.buildObject(!s.isPaused))
		}
	}
	return list
}

func (b *batch) buildObject(ended bool) jsonObject {
	if b.vendor == model.Gemini {
		return b.buildGeminiObject(ended)
	}
	if b.vendor == model.Anthropic {
		o := jsonObject{"id": b.id, "type": "message_batch", "created_at": b.creationTime, "processing_status": "in_progress", "request_counts": jsonObject{"processing": b.itemCount}}
		if ended {
			o["processing_status"] = "ended"
			o["request_counts"] = jsonObject{"succeeded": b.itemCount - b.failedCount, "errored": b.failedCount}
		}
		if b.isExpired {
			o["archived_at"] = b.creationTime
		}
		return o
	}
	o := jsonObject{"id": b.id, "object": "batch", "created_at": b.creationTime.Unix(), "metadata": b.metadata, "status": "in_progress", "request_counts": jsonObject{"total": b.itemCount}}
	if b.isOverLimit {
		o["status"] = "failed"
		o["errors"] = jsonObject{"data": []jsonObject{{"code": "token_limit_exceeded", "message": "Enqueued token limit reached"}}}
	} else if ended {
		o["status"] = "completed"
		o["request_counts"] = jsonObject{"total": b.itemCount, "completed": b.itemCount - b.failedCount, "failed": b.failedCount}
		if b.output != nil {
			o["output_file_id"] = b.id
		}
		if b.errors != nil {
			o["error_file_id"] = b.id + "-errors"
		}
	}
	return o
}
