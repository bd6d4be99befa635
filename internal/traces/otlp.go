package traces

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/valyala/fastjson"

	"evalsh/internal/amount"
	"evalsh/internal/table"
	"evalsh/internal/transcript"
	"evalsh/internal/wire"
)

func init() {
	registerFormat(format{
		name: "otlp",
		matchesFile: func(_ *logFile, first *fastjson.Value) bool {
			return isOTLPExport(getFirstElement(first))
		},
		readFile: readOTLP,
	})
}

// maxSpanDepth limits ancestor traversal, which also terminates it on a cycle of parent ids.
const maxSpanDepth = 1000

func isOTLPExport(v *fastjson.Value) bool {
	return getResourceSpans(v) != nil || isStandaloneSpan(v) || isOtherSignal(v)
}

// readOTLP adds one attempt for each trace with a model call in the GenAI or OpenInference conventions.
func readOTLP(f *logFile) error {
	var order []string
	var logRecords []logRecord
	traces := map[string][]*span{}
	byID := map[[2]string]*span{}
	err := f.visitElements(func(export *fastjson.Value) error {
		if !isOTLPExport(export) {
			return errors.New("not an export of spans: resourceSpans is missing")
		}
		logRecords = append(logRecords, readLogRecords(export)...)
		for _, s := range readSpans(export) {
			if s.id != "" && byID[[2]string{s.traceID, s.id}] != nil {
				continue // exported twice
			}
			if traces[s.traceID] == nil {
				order = append(order, s.traceID)
			}
			traces[s.traceID] = append(traces[s.traceID], s)
			byID[[2]string{s.traceID, s.id}] = s
		}
		return nil
	})
	for _, r := range logRecords {
		if s := byID[r.spanKey]; s != nil {
			s.addLogRecord(r)
		}
	}
	if err == nil && len(order) == 0 {
		f.reportWarning("the file contains no spans")
	}
	skippedCount := 0
	for i := 0; err == nil && i < len(order); i++ {
		spans := traces[order[i]]
		slices.SortStableFunc(spans, func(a, b *span) int { return cmp.Compare(a.startTime, b.startTime) })
		for _, s := range spans {
			if s.parentID != "" {
				s.parent = byID[[2]string{s.traceID, s.parentID}]
			}
		}
		if calls := findModelCalls(spans); len(calls) > 0 {
			err = addTrace(f, spans, calls)
		} else {
			skippedCount++
		}
	}
	if skippedCount > 0 {
		f.reportWarning("%d of its %d traces call no model, and produce no row", skippedCount, len(order))
	}
	return err
}

func (s *span) getOperation() string {
	return strings.ToLower(s.getText("openinference.span.kind", "gen_ai.operation.name", "llm.request.type"))
}

func (s *span) isTool() bool { return s.getOperation() == "tool" || s.getOperation() == "execute_tool" }

func (s *span) isCall() bool {
	return slices.Contains([]string{"llm", "chat", "completion", "text_completion", "generate_content", "call_llm"}, s.getOperation()) ||
		s.getOperation() == "" && (s.getUsage().Input != nil || s.getAttribute("gen_ai.prompt.0.role") != nil)
}

func (s *span) getUsage() wire.Usage {
	return wire.Usage{
		Input:  s.getCount("gen_ai.usage.input_tokens", "gen_ai.usage.prompt_tokens", "llm.token_count.prompt"),
		Output: s.getCount("gen_ai.usage.output_tokens", "gen_ai.usage.completion_tokens", "llm.token_count.completion"),
		Reasoning: s.getCount("gen_ai.usage.reasoning.output_tokens", "gen_ai.usage.reasoning_tokens", "llm.usage.reasoning_tokens",
			"llm.token_count.completion_details.reasoning"),
	}
}

// getCostUSD returns the cost of the call s, or nil if it has neither a total nor both an input and an output cost.
func (s *span) getCostUSD() *float64 {
	sum := amount.SumAll(s.getNumber("gen_ai.usage.input_cost"), s.getNumber("gen_ai.usage.output_cost"))
	return cmp.Or(s.getNumber("llm.cost.total", "gen_ai.usage.cost"), sum)
}

// findWrapper returns the nearest ancestor that is a model call, or nil if there is none below the nearest tool span.
// Each layer of a framework may report the same call in a separate span.
func (s *span) findWrapper() *span {
	for depth, ancestor := 0, s.parent; ancestor != nil && !ancestor.isTool() && depth < maxSpanDepth; depth, ancestor = depth+1, ancestor.parent {
		if ancestor.isCall() {
			return ancestor
		}
	}
	return nil
}

// findModelCalls returns the innermost span of each model call. It copies missing attributes from ancestors that wrap
// only that span. An agent span without traced calls counts as one call.
func findModelCalls(spans []*span) []*span {
	calls := slices.DeleteFunc(slices.Clone(spans), func(s *span) bool { return !s.isCall() })
	for _, s := range calls {
		if wrapper := s.findWrapper(); wrapper != nil {
			wrapper.wrappedCallCount++
		}
	}
	calls = slices.DeleteFunc(calls, func(s *span) bool { return s.wrappedCallCount > 0 })
	for _, s := range calls {
		for depth, w := 0, s.findWrapper(); w != nil && w.wrappedCallCount == 1 && depth < maxSpanDepth; depth, w = depth+1, w.findWrapper() {
			for name, value := range w.attributes {
				if s.attributes[name] == nil {
					s.attributes[name] = value
				}
			}
		}
	}
	if agent := slices.IndexFunc(spans, func(s *span) bool { return s.getOperation() == "invoke_agent" }); len(calls) == 0 && agent >= 0 {
		return spans[agent : agent+1]
	}
	return calls
}

func addTrace(f *logFile, spans, calls []*span) error {
	first := calls[0]
	last := calls[len(calls)-1]
	a := f.newAttempt(strings.TrimSuffix(f.getStem(), ".otlp"))
	a.Item = first.traceID
	a.id = first.traceID + "/" + first.id
	a.failure = last.failure
	a.Model = last.getText("gen_ai.request.model", "llm.model_name", "gen_ai.response.model")
	a.ModelVersion = last.getText("gen_ai.response.model")
	stop := last.getText("gen_ai.completion.0.finish_reason", "llm.finish_reason", "gen_ai.response.finish_reasons")
	a.StopReason = wire.NormalizeStopReason(cmp.Or(getText(parseEmbeddedJSON(stop), "0"), stop, getText(parseEmbeddedJSON(last.getText("gen_ai.output.messages")), "0", "finish_reason")))
	for _, name := range []string{"temperature", "top_p", "max_tokens", "seed"} {
		if value := cmp.Or(last.getNumber("gen_ai.request."+name), getNumber(parseEmbeddedJSON(last.getText("llm.invocation_parameters")), name)); value != nil {
			a.Settings = append(a.Settings, table.Entry{Key: name, Value: *value})
		}
	}
	var usages []callUsage
	isCall := map[*span]bool{}
	for _, s := range calls {
		isCall[s] = true
		usage := callUsage{tokens: s.getUsage(), costUSD: s.getCostUSD()}
		// A failed request without usage was not billed.
		if s.failure == "" || usage != (callUsage{}) {
			usages = append(usages, usage)
		}
	}
	a.setTotalUsage(usages)
	var history conversation
	var end int64
	for _, s := range spans {
		if isCall[s] {
			history.addCall(s)
		} else if s.isTool() {
			history.addTool(s)
		}
		end = max(end, s.endTime)
		if s.parent == nil {
			a.failure = cmp.Or(a.failure, s.failure)
		}
	}
	if start := spans[0].startTime; start > 0 && end >= start {
		a.LatencyMS = new(float64(end-start) / 1e6)
	}
	transcript.NameToolResults(history.messages)
	output := last.getOutputMessages()
	input := first.getInputMessages()
	a.Transcript = history.messages
	a.Prompt = transcript.GetLastContent(input, transcript.User)
	a.inputMessageCount = len(input)
	a.Output = transcript.JoinContent(output, transcript.Assistant)
	// Most instrumentations record no content by default.
	a.isOutputMissing = output == nil && input == nil
	a.addColumn("spans", int64(len(spans)))
	a.addColumn("model_calls", int64(len(calls)))
	return f.addAttempt(a)
}
