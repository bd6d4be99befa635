package estimate

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// setting is the index of a factor and of one of its levels.
type setting struct{ factor, level int }

// contrast is a main effect or an interaction. Factors that it does not name are averaged with equal weights.
type contrast struct {
	// comparedLevels contains the levels from which their factors' reference levels are subtracted.
	comparedLevels []setting
	// condition restricts the contrast to one level of another factor. It may be nil.
	condition *setting
}

// unusedSide is the side of a cell that a contrast neither adds nor subtracts.
const unusedSide = 2

// getSide returns treatment if c adds the cell with these levels, control if it subtracts it, or unusedSide.
func (c contrast) getSide(levels []int) uint32 {
	if c.condition != nil && levels[c.condition.factor] != c.condition.level {
		return unusedSide
	}
	side := uint32(treatment)
	for _, s := range c.comparedLevels {
		switch levels[s.factor] {
		case s.level:
		case 0:
			side = treatment - side
		default:
			return unusedSide
		}
	}
	return side
}

// listContrasts returns the main effects, the interactions by increasing order and, unless within is -1, the main
// effects of the other factors at each level of the factor at that index.
func (g *grid) listContrasts(within int) []contrast {
	contrasts := []contrast{{}}
	for index, x := range g.factors {
		for _, c := range slices.Clone(contrasts) {
			for level := 1; level < len(x.levels); level++ {
				contrasts = append(contrasts, contrast{comparedLevels: append(slices.Clip(c.comparedLevels), setting{index, level})})
			}
		}
	}
	contrasts = contrasts[1:]
	slices.SortStableFunc(contrasts, func(a, b contrast) int {
		return cmp.Or(len(a.comparedLevels)-len(b.comparedLevels), slices.CompareFunc(a.comparedLevels, b.comparedLevels, func(x, y setting) int { return x.factor - y.factor }))
	})
	for _, c := range slices.Clone(contrasts) {
		if within < 0 || len(c.comparedLevels) > 1 || c.comparedLevels[0].factor == within {
			continue
		}
		for level := range g.factors[within].levels {
			contrasts = append(contrasts, contrast{c.comparedLevels, &setting{within, level}})
		}
	}
	return contrasts
}

func (g *grid) getLevelArm(s setting) arm {
	x := g.factors[s.factor]
	return arm{value: x.levels[s.level].Value, column: x.name}
}

// formatContrast returns the term of c, such as "a:b", and the levels that it compares.
func (g *grid) formatContrast(c contrast) (term, label string) {
	var names, differences []string
	for _, s := range c.comparedLevels {
		names = append(names, g.factors[s.factor].name)
		differences = append(differences, fmt.Sprintf("%s - %s", g.getLevelArm(s), g.getLevelArm(setting{s.factor, 0})))
	}
	term, label = strings.Join(names, ":"), strings.Join(differences, ") × (")
	if len(differences) > 1 {
		label = "(" + label + ")"
	}
	if c.condition != nil {
		level := g.getLevelArm(*c.condition)
		term += fmt.Sprintf(" | %s = %s", level.column, level)
	}
	return term, label
}

// describeCondition returns the prefix of a summary that states c.condition, or "".
func (g *grid) describeCondition(c contrast) string {
	if c.condition == nil {
		return ""
	}
	return "with " + g.getLevelArm(*c.condition).formatLabel() + ", "
}
