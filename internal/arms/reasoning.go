package arms

import (
	"fmt"

	"evalsh/internal/model"
)

// checkReasoningDiffers returns an error if two arms or models request different reasoning levels that map to the
// same effective setting for one model, since their comparison would then measure no difference in reasoning.
func (d *Design) checkReasoningDiffers() error {
	type variant struct {
		modelID, effort string
		maxTokens       int64
	}
	visited := map[variant]bool{}
	var requests []*model.Request
	for _, arm := range d.Arms {
		for _, m := range d.Models {
			request := &model.Request{Model: m.Model, Settings: m.Settings.WithOverrides(arm.Settings)}
			key := variant{m.Model.ID(), request.Settings.Reasoning, request.ResolveMaxTokens()}
			if arm.Agent != nil || key.effort == "" || visited[key] {
				continue
			}
			for _, earlier := range requests {
				if err := model.CheckReasoningDiffers(earlier, request); err != nil {
					return fmt.Errorf("arm %q: %w", arm.Name, err)
				}
			}
			visited[key] = true
			requests = append(requests, request)
		}
	}
	return nil
}
