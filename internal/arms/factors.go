package arms

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	"evalsh/internal/record"
	"evalsh/internal/table"
)

const maxCombinations = 256

// Factor is a part of a prompt that a factorial design varies.
type Factor struct {
	Name   string
	Levels []Level
}

// Level is one alternative of a Factor. Its Text is a template.
type Level struct{ Name, Text string }

// CrossFactors returns an arm for each combination of the factors' levels, with the last factor varying fastest. Each
// is base with every {factor} replaced by the level's text.
func CrossFactors(base Arm, factors []Factor) ([]Arm, error) {
	if err := validateFactors(base, factors); err != nil {
		return nil, err
	}
	combinations := [][]Level{nil}
	for _, factor := range factors {
		if len(combinations)*len(factor.Levels) > maxCombinations {
			return nil, fmt.Errorf("factors: got over %d combinations, expected at most that; remove factors or levels", maxCombinations)
		}
		var extended [][]Level
		for _, combination := range combinations {
			for _, level := range factor.Levels {
				extended = append(extended, append(slices.Clip(combination), level))
			}
		}
		combinations = extended
	}
	var crossed []Arm
	isUsed := map[string]bool{}
	for _, combination := range combinations {
		arm := buildCombination(base, factors, combination, isUsed)
		if err := arm.Validate(); err != nil {
			return nil, fmt.Errorf("arm %q: %w", arm.Name, err)
		}
		crossed = append(crossed, arm)
	}
	for _, factor := range factors {
		if !isUsed[factor.Name] {
			return nil, fmt.Errorf("template: got no {%s}, expected a placeholder for every factor", factor.Name)
		}
	}
	return crossed, nil
}

func validateFactors(base Arm, factors []Factor) error {
	if len(factors) == 0 {
		return errors.New(`factors: got none, expected at least one, as in style = {"plain": "", "brief": "Be brief."}`)
	}
	if base.Factors != nil {
		return errors.New("template: got an arm of cross_factors, expected a template or arm(…); pass all factors in one call")
	}
	reserved := []string{
		record.ArmIndex, record.SharedInputsColumn, record.SettingsNoteColumn, record.RoleColumn, record.ExtractedColumn, record.UnextractedColumn,
		record.ScoreMinColumn, record.ScoreMaxColumn, record.CriteriaColumn, "called_at", "trace", "files",
	}
	for _, entry := range new(record.Record).ToRow() {
		reserved = append(reserved, entry.Key)
	}
	for _, factor := range factors {
		switch {
		case slices.Contains(reserved, factor.Name):
			return fmt.Errorf("%s: got the name of a column of every record, expected another name for the factor", factor.Name)
		case len(factor.Levels) < 2:
			return fmt.Errorf("%s: got %d levels, expected at least 2", factor.Name, len(factor.Levels))
		case slices.ContainsFunc(factor.Levels, func(l Level) bool { return l.Name == "" || strings.Contains(l.Name, ",") }):
			return fmt.Errorf("%s: got a level name that is empty or has a comma, expected names that can be joined into an arm name", factor.Name)
		}
	}
	return nil
}

// buildCombination returns base with combination[i] as the level of factors[i]. It adds the factors that it replaces
// to isUsed.
func buildCombination(base Arm, factors []Factor, combination []Level, isUsed map[string]bool) Arm {
	arm := base
	texts := map[string]string{}
	var names []string
	for i, factor := range factors {
		texts[factor.Name] = combination[i].Text
		names = append(names, factor.Name+"="+combination[i].Name)
		arm.Factors = append(arm.Factors, table.Entry{Key: factor.Name, Value: combination[i].Name})
	}
	arm.Name = strings.Join(names, ",")
	arm.Steps, arm.Images, arm.Turns = slices.Clone(base.Steps), slices.Clone(base.Images), slices.Clone(base.Turns)
	arm.System = expandFactors(arm.System, texts, isUsed)
	arm.Prompt = expandFactors(arm.Prompt, texts, isUsed)
	for _, templates := range [][]string{arm.Steps, arm.Images} {
		for i := range templates {
			templates[i] = expandFactors(templates[i], texts, isUsed)
		}
	}
	for i := range arm.Turns {
		arm.Turns[i].Content = expandFactors(arm.Turns[i].Content, texts, isUsed)
	}
	return arm
}

var getFactorPattern = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\{+[^{}]+\}`) })

// expandFactors replaces each {name} in template with texts[name], recursively, and adds name to isUsed. Within a
// factor's own text, {name} is left for the case's column. {{name}} is literal text.
func expandFactors(template string, texts map[string]string, isUsed map[string]bool) string {
	return getFactorPattern().ReplaceAllStringFunc(template, func(match string) string {
		braceCount := strings.Count(match, "{")
		name := match[braceCount : len(match)-1]
		text, isFactor := texts[name]
		if !isFactor || braceCount%2 == 0 {
			return match
		}
		isUsed[name] = true
		delete(texts, name)
		expanded := expandFactors(text, texts, isUsed)
		texts[name] = text
		return match[:braceCount-1] + expanded
	})
}

// addDesignColumns adds a column for each factor, and record.ArmIndex unless the arms' names determine their roles.
func (builder *recordBuilder) addDesignColumns(addColumn func(string, *table.Column) string) {
	arms := builder.experiment.design.Arms
	getArmIndex := func(i int) int { return builder.experiment.getRecordKey(i).armIndex }
	if len(arms) > 1 && slices.ContainsFunc(arms, func(a Arm) bool { return a.Name != record.Control && a.Name != record.Treatment }) {
		addColumn(record.ArmIndex, builder.newColumn(table.Type{Kind: table.Int}, func(i int) (any, error) { return getArmIndex(i), nil }))
	}
	isAdded := map[string]bool{}
	for _, arm := range arms {
		for _, factor := range arm.Factors {
			if isAdded[factor.Key] {
				continue
			}
			isAdded[factor.Key] = true
			addColumn(factor.Key, builder.newColumn(table.Type{Kind: table.String}, func(i int) (any, error) {
				level, _ := arms[getArmIndex(i)].Factors.Get(factor.Key)
				return level, nil
			}))
		}
	}
}
