package traces

import (
	"cmp"
	"slices"
	"strings"

	"github.com/valyala/fastjson"

	"evalsh/internal/table"
)

// logRecord is an OTLP log record. The GenAI conventions may put a span's messages in these.
type logRecord struct {
	spanKey    [2]string // the trace id and the span id
	eventName  string
	body       table.Dict
	attributes table.Dict
}

func getResourceLogs(export *fastjson.Value) *fastjson.Value {
	return cmp.Or(export.Get("resourceLogs"), export.Get("resource_logs"))
}

// isOtherSignal reports whether export contains logs, metrics or profiles, which a collector writes to the same file
// as spans.
func isOtherSignal(export *fastjson.Value) bool {
	return cmp.Or(getResourceLogs(export), export.Get("resourceMetrics"), export.Get("resource_metrics"), export.Get("resourceProfiles")) != nil
}

// readLogRecords returns the GenAI events in export.
func readLogRecords(export *fastjson.Value) (records []logRecord) {
	for _, resource := range getResourceLogs(export).GetArray() {
		for _, scope := range cmp.Or(resource.Get("scopeLogs"), resource.Get("scope_logs")).GetArray() {
			for _, v := range cmp.Or(scope.Get("logRecords"), scope.Get("log_records")).GetArray() {
				r := logRecord{attributes: parseKeyValues(v.GetArray("attributes"))}
				r.spanKey = [2]string{cmp.Or(getText(v, "traceId"), getText(v, "trace_id")), cmp.Or(getText(v, "spanId"), getText(v, "span_id"))}
				r.body, _ = parseAnyValue(v.Get("body")).(table.Dict)
				name, _ := r.attributes.Get("event.name")
				r.eventName = cmp.Or(getText(v, "eventName"), getText(v, "event_name"), table.FormatValue(name))
				if strings.HasPrefix(r.eventName, "gen_ai.") {
					records = append(records, r)
				}
			}
		}
	}
	return records
}

// addLogRecord stores the content of r in the equivalent attributes of s.
func (s *span) addLogRecord(r logRecord) {
	role, isMessage := strings.CutSuffix(strings.TrimPrefix(r.eventName, "gen_ai."), ".message")
	switch {
	case isMessage:
		s.appendMessage("gen_ai.input.messages", role, r.body)
	case r.eventName == "gen_ai.choice":
		message, _ := r.body.Get("message")
		fields, _ := message.(table.Dict)
		finishReason, _ := r.body.Get("finish_reason")
		s.appendMessage("gen_ai.output.messages", "assistant", append(fields, table.Entry{Key: "finish_reason", Value: finishReason}))
	default:
		for _, e := range r.attributes {
			if s.attributes[e.Key] == nil {
				s.attributes[e.Key] = e.Value
			}
		}
	}
}

// appendMessage appends a message to a list attribute, unless the event recorded no content.
func (s *span) appendMessage(attribute, role string, fields table.Dict) {
	if !slices.ContainsFunc(fields, func(e table.Entry) bool { return e.Key == "content" || e.Key == "tool_calls" }) {
		return
	}
	message := table.Dict{{Key: "role", Value: role}}
	for _, e := range fields {
		if e.Key == "id" {
			e.Key = "tool_call_id"
		}
		if e.Key != "role" {
			message = append(message, e)
		}
	}
	if messages, isList := s.attributes[attribute].([]any); isList || s.attributes[attribute] == nil {
		s.attributes[attribute] = append(messages, message)
	}
}
