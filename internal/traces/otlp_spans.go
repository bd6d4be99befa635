package traces

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/valyala/fastjson"

	"evalsh/internal/amount"
	"evalsh/internal/table"
	"evalsh/internal/tablefile"
)

// span is one span, decoded from OTLP JSON or from an SDK's export format.
type span struct {
	traceID, id, parentID, name string
	startTime, endTime          int64 // nanoseconds
	failure                     string
	attributes                  map[string]any // including those of the span's events

	parent           *span
	wrappedCallCount int // the number of model calls whose nearest wrapper is this span
}

// getAttribute returns the value of the first attribute in names that s has, or nil.
func (s *span) getAttribute(names ...string) any {
	for _, name := range names {
		if value := s.attributes[name]; value != nil {
			return value
		}
	}
	return nil
}

// getText is like getAttribute, but returns a string. A structured value is encoded as JSON.
func (s *span) getText(names ...string) string {
	switch value := s.getAttribute(names...).(type) {
	case nil:
		return ""
	case string:
		return value
	default:
		return string(tablefile.AppendJSON(nil, value))
	}
}

func (s *span) getCount(names ...string) *int64 {
	return convertToCount(table.DereferenceOrNil(s.getNumber(names...)))
}

func (s *span) getNumber(names ...string) *float64 { return convertToFinite(s.getText(names...)) }

// getResourceSpans returns the resource spans of export, under the key that OTLP or Tempo uses, or nil.
func getResourceSpans(export *fastjson.Value) *fastjson.Value {
	return cmp.Or(export.Get("resourceSpans"), export.Get("resource_spans"), export.Get("batches"), export.Get("trace", "resourceSpans"))
}

// isStandaloneSpan reports whether v is a span as the Python SDK's console exporter or Phoenix writes it.
func isStandaloneSpan(v *fastjson.Value) bool {
	return v.Exists("context", "trace_id") && v.Exists("attributes")
}

func readSpans(export *fastjson.Value) (spans []*span) {
	if isStandaloneSpan(export) {
		return []*span{readSpan(export)}
	}
	for _, resource := range getResourceSpans(export).GetArray() {
		for _, scope := range cmp.Or(resource.Get("scopeSpans"), resource.Get("scope_spans"), resource.Get("instrumentationLibrarySpans")).GetArray() {
			for _, v := range scope.GetArray("spans") {
				spans = append(spans, readSpan(v))
			}
		}
	}
	return spans
}

func readSpan(v *fastjson.Value) *span {
	s := &span{
		traceID:  cmp.Or(getText(v, "traceId"), getText(v, "trace_id"), getText(v, "context", "trace_id")),
		id:       cmp.Or(getText(v, "spanId"), getText(v, "span_id"), getText(v, "context", "span_id")),
		parentID: cmp.Or(getText(v, "parentSpanId"), getText(v, "parent_span_id"), getText(v, "parent_id")),
		name:     getText(v, "name"), attributes: map[string]any{},
		startTime: parseNanoseconds(cmp.Or(getText(v, "startTimeUnixNano"), getText(v, "start_time_unix_nano"), getText(v, "start_time"))),
		endTime:   parseNanoseconds(cmp.Or(getText(v, "endTimeUnixNano"), getText(v, "end_time_unix_nano"), getText(v, "end_time"))),
	}
	for _, owner := range slices.Concat(v.GetArray("events"), []*fastjson.Value{v}) {
		for _, e := range slices.Concat(parseKeyValues(owner.GetArray("attributes")), getDict(owner, "attributes")) {
			s.attributes[e.Key] = e.Value
		}
	}
	code := cmp.Or(getText(v, "status", "code"), getText(v, "status", "status_code"), getText(v, "status_code"))
	if amount.GetOrZero(convertToFinite(code)) == 2 || strings.HasSuffix(code, "ERROR") {
		s.failure = cmp.Or(getText(v, "status", "message"), getText(v, "status", "description"), getText(v, "status_message"), s.getText("exception.message", "error.type"), "error")
	}
	return s
}

// parseNanoseconds parses Unix nanoseconds or an RFC 3339 time. It returns 0 for any other string.
func parseNanoseconds(timestamp string) int64 {
	if t, err := time.Parse(time.RFC3339Nano, timestamp); err == nil {
		return t.UnixNano()
	}
	n, _ := strconv.ParseInt(timestamp, 10, 64)
	return n
}

func parseKeyValues(list []*fastjson.Value) (dict table.Dict) {
	for _, pair := range list {
		dict = append(dict, table.Entry{Key: getText(pair, "key"), Value: parseAnyValue(pair.Get("value"))})
	}
	return dict
}

// parseAnyValue decodes an OTLP AnyValue, such as {"stringValue": …}.
func parseAnyValue(v *fastjson.Value) (unwrapped any) {
	v.GetObject().Visit(func(kind []byte, inner *fastjson.Value) {
		switch string(kind) {
		case "arrayValue", "array_value":
			list := []any{}
			for _, elem := range inner.GetArray("values") {
				list = append(list, parseAnyValue(elem))
			}
			unwrapped = list
		case "kvlistValue", "kvlist_value":
			unwrapped = parseKeyValues(inner.GetArray("values"))
		case "intValue", "int_value":
			unwrapped = getValue(parseEmbeddedJSON(getText(inner)))
		default:
			unwrapped = getValue(inner)
		}
	})
	return unwrapped
}
