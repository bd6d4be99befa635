package openai

import (
	"net/http"
	"slices"
	"strings"

	"evalsh/internal/model"
)

// getProviderPreferences returns the provider field for OpenRouter, which otherwise
// routes to providers that ignore some parameters. It is nil for other servers.
func (c *client) getProviderPreferences() jsonObject {
	if c.connection.Vendor.RoutesToProviders || strings.HasPrefix(c.connection.URL, "https://openrouter.ai/") {
		return jsonObject{"require_parameters": true}
	}
	return nil
}

// explainRoutingError handles OpenRouter's 404 for parameters that no provider supports,
// which names none of them. If r has one optional setting, that setting was rejected.
func explainRoutingError(r *model.Request, e *model.Error) *model.Error {
	if e.Status != http.StatusNotFound || !strings.Contains(e.Message, "requested parameters") {
		return e
	}
	settings := slices.DeleteFunc([]string{
		model.SettingTemperature, model.SettingTopP, model.SettingSeed, model.SettingStop, model.SettingReasoning, model.SettingSchema,
	}, func(setting string) bool {
		_, isSet := r.WithoutSetting(setting)
		return !isSet
	})
	if len(settings) == 0 {
		return e
	}
	e.Message = "HTTP 404: no OpenRouter provider of " + r.Model.Name + " supports " + strings.Join(settings, " together with ")
	if len(settings) == 1 {
		e.Kind = model.KindRejected
		e.Setting = settings[0]
		return e
	}
	e.Message += "; omit the unsupported setting"
	return e
}
