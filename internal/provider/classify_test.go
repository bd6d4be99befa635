package provider

import (
	"fmt"
	"net/http"
	"testing"
	"time"

	"evalsh/internal/model"
	"evalsh/internal/wire"
)

func TestClassifyError_SelectsKindAndSetting(t *testing.T) {
	for _, c := range []struct {
		apiError wire.APIError
		kind     model.Kind
		setting  string
	}{
		{wire.APIError{Status: 429, Code: "project_spend_limit_exceeded"}, model.KindFatal, ""},
		{wire.APIError{Status: 429, Type: "rate_limit_error", Code: "enforced_spend_limit_reached"}, model.KindFatal, ""},
		{wire.APIError{Status: 400, Message: "You have reached your specified API usage limits."}, model.KindFatal, ""},
		{wire.APIError{Status: 402}, model.KindFatal, ""},
		{wire.APIError{Status: 429, Message: "Quota exceeded for metric: requests, limit: 0\nPlease retry in 3s"}, model.KindFatal, ""},
		{wire.APIError{Status: 429, Message: "Quota exceeded for metric: requests, limit: 0.5"}, model.KindRateLimited, ""},
		{wire.APIError{Status: 429, Code: "slow_down"}, model.KindRateLimited, ""},
		{wire.APIError{Status: 429, Code: "rate_limit_exceeded", Message: "Request too large for gpt-4o on tokens per min"}, model.KindFailed, ""},
		{wire.APIError{Status: 400, Message: "Unknown parameter: 'top_q'.", Param: "top_q"}, model.KindFatal, ""},
		{wire.APIError{Status: 400, Message: "`temperature` and `top_p` cannot both be specified"}, model.KindRejected, model.SettingTopP},
		{wire.APIError{Status: 400, Message: "`temperature` may only be set to 1 when thinking is enabled"}, model.KindRejected, model.SettingTemperature},
		{wire.APIError{Status: 400, Param: "temperature", Message: "no"}, model.KindRejected, model.SettingTemperature},
		{wire.APIError{Status: 400, Param: "reasoning.effort"}, model.KindRejected, model.SettingReasoning},
		{wire.APIError{Status: 400, Message: `"thinking.type.disabled" is not supported for this model`}, model.KindRejected, model.SettingReasoning},
		{wire.APIError{Status: 400, Message: "This response_format type is unavailable now"}, model.KindRejected, model.SettingSchema},
		{wire.APIError{Status: 400, Message: "max_tokens: 900000 > 64000, which is the maximum allowed"}, model.KindRejected, model.SettingMaxTokens},
		{wire.APIError{Status: 400, Message: "input length and `max_tokens` exceed context limit"}, model.KindFailed, ""},
		{wire.APIError{Status: 400, Message: "Invalid prompt: we stopped it", Code: "invalid_prompt"}, model.KindFailed, ""},
		{wire.APIError{Status: 400, Param: "messages[0]", Message: "invalid text about temperature"}, model.KindFailed, ""},
		{wire.APIError{Status: 500, Message: "the request exceeds the available context size"}, model.KindFailed, ""},
		{wire.APIError{Status: 403, Message: "Your input was flagged"}, model.KindFailed, ""},
		{wire.APIError{Status: 503, Message: "Loading model"}, model.KindRetry, ""},
		{wire.APIError{Status: 409}, model.KindRetry, ""},
	} {
		t.Run(fmt.Sprint(c.apiError.Status, " ", c.apiError.Error()), func(t *testing.T) {
			if e := ClassifyError(&c.apiError, nil); e.Kind != c.kind || e.Setting != c.setting || e.IsBilled {
				t.Errorf("%#v: got %v %q, expected %v %q, unbilled", c.apiError, e.Kind, e.Setting, c.kind, c.setting)
			}
		})
	}
}

func TestClassifyError_AppliesRetryHeaders(t *testing.T) {
	for _, c := range []struct {
		status     int
		header     http.Header
		kind       model.Kind
		retryDelay time.Duration
	}{
		{429, http.Header{"Retry-After": {"2"}, "Retry-After-Ms": {"150.5"}}, model.KindRateLimited, 150500 * time.Microsecond},
		{429, http.Header{"Retry-After": {"2"}, "Retry-After-Ms": {"NaN"}}, model.KindRateLimited, 2 * time.Second},
		{429, http.Header{"Retry-After": {"1e30"}}, model.KindRateLimited, 24 * time.Hour},
		{503, http.Header{"Retry-After": {"Fri, 31 Dec 2100 23:59:59 GMT"}}, model.KindRetry, 24 * time.Hour},
		{503, http.Header{"Retry-After": {"Fri, 31 Dec 1999 23:59:59 GMT"}}, model.KindRetry, 0},
		{400, http.Header{"X-Should-Retry": {"true"}}, model.KindRetry, 0},
		{500, http.Header{"X-Should-Retry": {"false"}}, model.KindFailed, 0},
		{402, http.Header{"X-Should-Retry": {"true"}}, model.KindFatal, 0},
	} {
		t.Run(fmt.Sprint(c.status, c.header), func(t *testing.T) {
			if e := ClassifyError(&wire.APIError{Status: c.status}, c.header); e.Kind != c.kind || e.RetryAfter != c.retryDelay {
				t.Errorf("%+v: got %v after %v, expected %v after %v", c, e.Kind, e.RetryAfter, c.kind, c.retryDelay)
			}
		})
	}
}

func TestClassifyError_SeparatesPromptPolicyFromAccountErrors(t *testing.T) {
	for name, c := range map[string]struct {
		apiError wire.APIError
		kind     model.Kind
		cause    model.Cause
	}{
		"prompt policy":    {wire.APIError{Status: 403, Type: "permission_error", Code: "misalignment_policy_violation"}, model.KindFailed, model.CausePolicy},
		"image policy":     {wire.APIError{Status: 400, Code: "image_content_policy_violation"}, model.KindFailed, model.CausePolicy},
		"workspace policy": {wire.APIError{Status: 403, Code: "workspace_policy_violation"}, model.KindFatal, model.CauseOther},
		"on hold":          {wire.APIError{Status: 400, Code: "organization_on_hold", Message: "see the usage policy"}, model.KindFatal, model.CauseOther},
		"no access":        {wire.APIError{Status: 403, Type: "permission_error"}, model.KindFatal, model.CauseOther},
		"too long":         {wire.APIError{Status: 413}, model.KindFailed, model.CauseOther},
		"unknown":          {wire.APIError{Status: 400, Message: "no"}, model.KindFailed, model.CauseUnrecognized},
		"queue":            {wire.APIError{Status: 400, Code: "token_limit_exceeded"}, model.KindRetry, model.CauseQueueLimit},
	} {
		t.Run(name, func(t *testing.T) {
			if e := ClassifyError(&c.apiError, nil); e.Kind != c.kind || e.Cause != c.cause {
				t.Errorf("got kind %v and cause %d, expected %v and %d", e.Kind, e.Cause, c.kind, c.cause)
			}
		})
	}
}
