package provider

import (
	"cmp"
	"fmt"
	"math"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"evalsh/internal/model"
	"evalsh/internal/wire"
)

// The error codes and message fragments that vendors send, in lower case.
var (
	fatalCodes = []string{
		"insufficient_quota", "credit_balance_exhausted", "billing_error", "billing_hard_limit_reached", "billing_not_active",
		"organization_spend_limit_exceeded", "project_spend_limit_exceeded", "organization_usage_limit_exceeded",
		"enforced_spend_limit_reached", "authentication_error", "permission_error", "invalid_api_key", "api_key_invalid",
		"failed_precondition", "model_not_found", "not_found_error",
		"organization_on_hold", "account_deactivated", "access_terminated", "data_residency_mismatch",
		"workspace_policy_violation", "external_key_in_workspace_policy", "external_storage_in_workspace_policy",
	}
	policyCodeSuffixes = []string{"_policy", "policy_violation", "invalid_prompt", "content_filter", "moderation_blocked"}
	policyPhrases      = []string{
		"flagged", "moderation", "content policy", "content management policy", "content filter", "usage policy", "usage guidelines",
	}
	queueLimitCodes = []string{"token_limit_exceeded", "request_limit_exceeded"}
	fatalPhrases    = []string{
		"credit balance is too low", "usage limits", "spend limit", "api key not valid", "api key expired",
		"invalid model", "not a valid model", "organization has been disabled",
	}
	tooLongPhrases = []string{
		"context length", "context_length", "context window", "context size", "context limit", "prompt is too long",
		"request too large", "exceeds the maximum number of tokens",
	}
	unknownFieldPhrases = []string{"unknown parameter", "unrecognized request argument", "extra inputs are not permitted", "unknown name"}
	rejectionPhrases    = append([]string{
		"deprecated", "support", "cannot", "only", "invalid", "must", "not allowed", "not enabled", "too large", "maximum", "input should", "does not match",
		"unavailable", "not available",
	}, unknownFieldPhrases...)
	rateCodes  = []string{"rate_limit_exceeded", "rate_limit_error", "slow_down"}
	retryCodes = []string{
		"server_error", "api_error", "overloaded_error", "timeout_error",
		"batch_expired", "batch_cancelled", "batch_canceled", "token_limit_exceeded",
	}
)

// getZeroQuotaPattern matches Google's message for a key that has no quota for a model.
var getZeroQuotaPattern = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`limit: 0($|[^\d.]|\.\D)`) })

// settingFragments lists the message fragments that identify each setting, in order of precedence. If a
// model accepts only one of top_p and temperature, top_p is the rejected setting.
var settingFragments = []struct {
	setting string
	words   []string
}{
	{model.SettingTopP, []string{"top_p", " topp", ".topp", "\"topp"}},
	{model.SettingTemperature, []string{"temperature"}},
	{model.SettingSchema, []string{"response_format", "json_schema", "jsonschema", "response_schema", "text.format", "output_config.format", "output format", "json mode", "structured output"}},
	{model.SettingReasoning, []string{"reasoning_effort", "reasoning.effort", "thinking", "effort", "chat_template_kwargs"}},
	{model.SettingMaxTokens, []string{"max_tokens", "max_completion_tokens", "max_output_tokens", "maxoutputtokens"}},
	{model.SettingSeed, []string{"seed"}},
	{model.SettingStop, []string{"stop_sequences", "stopsequences", "'stop'", "\"stop\""}},
}

// ClassifyError converts a vendor's error and its response header, which may be nil, to a model.Error.
func ClassifyError(apiError *wire.APIError, header http.Header) *model.Error {
	e := &model.Error{Status: apiError.Status, Message: apiError.Error(), RetryAfter: max(apiError.RetryAfter, parseRetryAfter(header))}
	e.Kind, e.Setting = classifyKind(apiError)
	e.Cause = findCause(apiError, e.Kind)
	switch shouldRetry := header.Get("X-Should-Retry"); {
	case shouldRetry == "true" && e.Kind == model.KindFailed:
		e.Kind = model.KindRetry
	case shouldRetry == "false" && e.Kind == model.KindRetry:
		e.Kind = model.KindFailed
		e.Cause = model.CauseUnrecognized
	case shouldRetry == "false" && e.Kind == model.KindRateLimited:
		e.Kind = model.KindFatal // the limit does not reset with time
	}
	// A gateway may time out on a call that the model then completes.
	e.IsBilled = slices.Contains([]int{http.StatusBadGateway, http.StatusGatewayTimeout, 520, 524}, apiError.Status)
	if apiError.Status != 0 {
		e.Message = fmt.Sprintf("HTTP %d: %s", apiError.Status, e.Message)
	}
	return e
}

func classifyKind(apiError *wire.APIError) (kind model.Kind, setting string) {
	status := apiError.Status
	message := strings.ToLower(apiError.Message)
	hasCode := func(codes []string) bool {
		return slices.Contains(codes, strings.ToLower(apiError.Code)) || slices.Contains(codes, strings.ToLower(apiError.Type))
	}
	isDailyQuota := slices.ContainsFunc(apiError.Quotas, func(id string) bool { return strings.Contains(id, "PerDay") })
	switch {
	case isPolicyBlock(apiError):
		return model.KindFailed, ""
	case hasCode(fatalCodes), isDailyQuota, status == http.StatusTooManyRequests && getZeroQuotaPattern().MatchString(message):
		return model.KindFatal, ""
	case isTooLong(apiError):
		return model.KindFailed, ""
	case status == http.StatusTooManyRequests, hasCode(rateCodes):
		return model.KindRateLimited, ""
	case status/100 == 3, status >= 401 && status <= 407, status == http.StatusGone, status == http.StatusNotImplemented:
		return model.KindFatal, ""
	case status == http.StatusRequestTimeout, status == http.StatusConflict, status >= 500, hasCode(retryCodes):
		return model.KindRetry, ""
	}
	// Only the prefix is searched, because some servers append the request to the message.
	prefix := message[:min(len(message), 300)]
	if setting := findRejectedSetting(strings.ToLower(apiError.Param), prefix); setting != "" {
		return model.KindRejected, setting
	}
	if containsAny(prefix, fatalPhrases) || containsAny(prefix, unknownFieldPhrases) {
		return model.KindFatal, ""
	}
	return model.KindFailed, ""
}

func findCause(apiError *wire.APIError, kind model.Kind) model.Cause {
	switch {
	case slices.Contains(queueLimitCodes, strings.ToLower(apiError.Code)):
		return model.CauseQueueLimit
	case isPolicyBlock(apiError):
		return model.CausePolicy
	case kind == model.KindFailed && !isTooLong(apiError):
		return model.CauseUnrecognized
	}
	return model.CauseOther
}

func isTooLong(apiError *wire.APIError) bool {
	return apiError.Status == http.StatusRequestEntityTooLarge || containsAny(strings.ToLower(apiError.Message), tooLongPhrases)
}

// isPolicyBlock reports whether a content policy blocked this one prompt. f.Code takes
// precedence over f.Type, which for status 403 is the same as for a key without access.
func isPolicyBlock(apiError *wire.APIError) bool {
	code, message := strings.ToLower(cmp.Or(apiError.Code, apiError.Type)), strings.ToLower(apiError.Message)
	if slices.Contains(fatalCodes, strings.ToLower(apiError.Code)) || containsAny(message, fatalPhrases) {
		return false
	}
	if slices.ContainsFunc(policyCodeSuffixes, func(suffix string) bool { return strings.HasSuffix(code, suffix) }) {
		return true
	}
	return slices.Contains([]int{0, http.StatusBadRequest, http.StatusForbidden}, apiError.Status) && apiError.Param == "" && containsAny(message, policyPhrases)
}

func findRejectedSetting(param, message string) string {
	if param == "" && !containsAny(message, rejectionPhrases) {
		return ""
	}
	for _, s := range settingFragments {
		if param == s.setting || containsAny(param, s.words) || (param == "" && containsAny(message, s.words)) {
			return s.setting
		}
	}
	return ""
}

func containsAny(text string, phrases []string) bool {
	return slices.ContainsFunc(phrases, func(phrase string) bool { return strings.Contains(text, phrase) })
}

func parseRetryAfter(header http.Header) time.Duration {
	const maxDelay = 24 * time.Hour
	for _, h := range []struct {
		name string
		unit time.Duration
	}{{"Retry-After-Ms", time.Millisecond}, {"Retry-After", time.Second}} {
		if n, err := strconv.ParseFloat(header.Get(h.name), 64); err == nil && n >= 0 {
			return time.Duration(math.Min(n*float64(h.unit), float64(maxDelay)))
		}
	}
	if retryTime, err := http.ParseTime(header.Get("Retry-After")); err == nil {
		return min(max(time.Until(retryTime), 0), maxDelay)
	}
	return 0
}
