package provider

import (
	"cmp"
	"fmt"
	"io"
	"math"
	"strings"

	"evalsh/internal/model"
	"evalsh/internal/wire"
	"github.com/valyala/fastjson"
)

// newReply converts r to a reply, or to an error if r reports one or was aborted.
func newReply(r wire.Response, effective model.EffectiveSettings) (*model.Reply, *model.Error) {
	// A non-empty reply with 0 input and 0 output tokens means that the server does not report usage.
	// Usage becomes unknown, so that the call is charged its maximum cost.
	if isUnknownOrZero(r.Usage.Input) && isUnknownOrZero(r.Usage.Output) && r.Text+r.Reasoning != "" {
		r.Usage = model.Usage{}
	}
	reply := &model.Reply{
		Text: r.Text, Reasoning: r.Reasoning, StopReason: r.StopReason, Usage: r.Usage,
		Version: r.Model, Fingerprint: r.Fingerprint, StopDetail: r.StopDetail, ToolCalls: r.ToolCalls, Native: r.Native,
	}
	if r.Provider != "" {
		reply.Version += " via " + r.Provider
	}
	applyReportedSettings(&effective, r)
	reply.EffectiveSettings = effective.Settings
	reply.Notes = effective.Notes
	var failure *model.Error
	switch {
	case r.APIError != nil:
		failure = ClassifyError(r.APIError, nil)
		failure.IsBilled = failure.IsBilled || r.Text+r.Reasoning != ""
	case wire.IsAborted(r.StopReason):
		failure = &model.Error{Kind: model.KindRetry, Message: fmt.Sprintf("the server ended the answer with %q", r.StopReason), IsBilled: true}
	default:
		return reply, nil
	}
	if r.Usage.Input != nil {
		failure.IsBilled = true
		failure.PartialReply = reply
	}
	return nil, failure
}

func isUnknownOrZero(tokenCount *int64) bool { return tokenCount == nil || *tokenCount == 0 }

// applyReportedSettings updates e with the settings that r reports or implies.
func applyReportedSettings(e *model.EffectiveSettings, r wire.Response) {
	if e.Reasoning == model.NoReasoning && (strings.TrimSpace(r.Reasoning) != "" || !isUnknownOrZero(r.Usage.Reasoning)) {
		e.DropSetting(model.SettingReasoning, "the model reasoned all the same")
	}
	applyReported := func(setting string, sent **float64, reported *float64) {
		if *sent != nil && reported != nil && math.Abs(**sent-*reported) > 1e-6 {
			*sent = reported
			e.Notes = append(e.Notes, fmt.Sprintf("%s was %v, as the server reports", setting, *reported))
		}
	}
	applyReported(model.SettingTemperature, &e.Temperature, r.Temperature)
	applyReported(model.SettingTopP, &e.TopP, r.TopP)
	e.Reasoning = cmp.Or(r.Effort, e.Reasoning)
}

// ReadResults decodes and closes a batch's JSON Lines results, and calls onResult for each. It calls
// computeEffective for each request that getRequest finds. Its error is KindRetry.
func ReadResults(body io.ReadCloser, getRequest func(id string) *model.Request, computeEffective func(*model.Request) model.EffectiveSettings, onResult func(BatchResult) error) error {
	defer body.Close()
	err := wire.ScanLines(body, func(v *fastjson.Value) error {
		line, err := wire.ReadBatchResult(v)
		result := BatchResult{ID: line.ID}
		if err != nil {
			result.Err = &model.Error{Kind: model.KindFailed, Message: "cannot read the batch's result: " + err.Error(), IsBilled: true}
			return onResult(result)
		}
		var e model.EffectiveSettings
		request := getRequest(line.ID)
		if request != nil {
			e = computeEffective(request)
		}
		result.Reply, result.Err = newReply(line.Response, e)
		if request != nil && result.Reply != nil {
			result.Reply.PrepareFollowUp(request)
		}
		return onResult(result)
	})
	if err != nil {
		return model.Errorf(model.KindRetry, "the batch's results are incomplete: %v", err)
	}
	return nil
}

// verifyRejection returns e, or a KindFailed copy if e rejects a setting that r does not set. r may be nil.
func verifyRejection(e *model.Error, r *model.Request) *model.Error {
	if e.Kind != model.KindRejected || r == nil || e.Setting == model.SettingMaxTokens {
		return e
	}
	if _, wasSet := r.WithoutSetting(e.Setting); wasSet {
		return e
	}
	failed := *e
	failed.Kind = model.KindFailed
	failed.Setting = ""
	return &failed
}

// ClassifySubmitError converts the error of a request that creates a batch. A 5xx status sets IsBilled, because the
// batch may exist.
func ClassifySubmitError(err error) *model.Error {
	e := model.AsError(err)
	e.IsBilled = e.IsBilled || e.Status >= 500
	return e
}

// ClassifyBatchFailure returns the error of the failed batch id. It is KindFatal unless retryable, because no request
// was run.
func ClassifyBatchFailure(id string, apiError *wire.APIError) *model.Error {
	e := ClassifyError(apiError, nil)
	e.Message = "batch " + id + " was rejected: " + e.Message
	if e.Kind != model.KindRetry && e.Kind != model.KindRateLimited {
		e.Kind = model.KindFatal
		e.Setting = ""
	}
	return e
}
