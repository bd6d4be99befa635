package arms

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"evalsh/internal/dispatch"
	"evalsh/internal/model"
	"evalsh/internal/record"
	"evalsh/internal/table"
	"evalsh/internal/template"
	"evalsh/internal/transcript"
)

const (
	maxRecords     = 10_000_000
	maxConcurrency = 4096
)

// Design is the cross product of Cases, Arms and Models.
type Design struct {
	Cases  *table.Table
	Arms   []Arm
	Models []Model
	Options
}

// Options control the repeats and the scheduling of a design.
type Options struct {
	Repeats     int
	Role        string // record.RoleArm or record.RoleProbe
	Concurrency *int
	BudgetUSD   *float64
	Timeout     *Seconds
	Batch       bool
}

// Seconds is a timeout in seconds.
type Seconds float64

// ToDuration converts s to a duration, which is 0 for nil. It returns an error outside 1 ms to 1 year.
func (s *Seconds) ToDuration() (time.Duration, error) {
	const secondsPerYear = 365 * 24 * 60 * 60
	switch {
	case s == nil:
		return 0, nil
	case *s < 0.001 || *s > secondsPerYear:
		return 0, fmt.Errorf("timeout: got %v, expected 0.001 to %d seconds", *s, secondsPerYear)
	}
	return time.Duration(float64(*s) * float64(time.Second)), nil
}

// experiment is a validated design. Its records are ordered by case, repeat, model and arm, so that an outage affects
// all arms equally.
type experiment struct {
	design        Design
	compiledArms  []*compiledArm
	caseBytes     []int                 // the size of each case's values
	items         []string              // in the records
	callItems     []string              // in the keys of calls
	usedColumns   map[string]usedColumn // by the source of a placeholder
	targetColumn  string
	appendsSystem bool
	conversations *conversationState // nil if no arm has a Conversation

	recordIndexes []int // if not nil, the experiment is restricted to these records

	fileCache fileCache
	caseIndex int // the index of the case in values, or -1
	values    caseValues
}

// usedColumn is a placeholder with the column that fills it.
type usedColumn struct {
	placeholder template.Placeholder
	column      *table.Column
}

func newExperiment(ctx context.Context, cache fileCache, design Design) (e *experiment, err error) {
	if len(design.Models) == 0 && !slices.ContainsFunc(design.Arms, needsModel) {
		design.Models = []Model{{}}
	}
	if err := design.validateParameters(); err != nil {
		return nil, err
	}
	e = &experiment{design: design, usedColumns: map[string]usedColumn{}, fileCache: cache, caseIndex: -1, caseBytes: make([]int, design.Cases.Len())}
	for i := range e.design.Arms {
		if err := e.addArm(&e.design.Arms[i]); err != nil {
			return nil, fmt.Errorf("arm %q: %w", e.design.Arms[i].Name, err)
		}
	}
	e.targetColumn, err = findColumn(e.design.Cases, "target")
	if err != nil {
		return nil, err
	}
	return e, e.assignItems(ctx)
}

func needsModel(a Arm) bool { return a.Agent == nil || a.Agent.Kind != model.Command }

func (d *Design) validateParameters() error {
	switch {
	case d.Cases.Len() == 0:
		return errors.New("cases: got 0 rows, expected at least one; check the file and any filter")
	case len(d.Arms) == 0:
		return errors.New(`arms: got none, expected at least one, as in arms = {"control": "{question}"}`)
	case len(d.Models) == 0:
		return errors.New(`models: got none, expected at least one, as in models = [model("anthropic/claude-haiku-4-5")]`)
	case d.Repeats < 1:
		return fmt.Errorf("repeats: got %d, expected 1 or more", d.Repeats)
	case d.Repeats > maxRecords/d.Cases.Len()/len(d.Arms)/len(d.Models):
		return fmt.Errorf("cases × arms × models × repeats: got over %d records, expected at most that; split the design", maxRecords)
	case d.Role != record.RoleArm && d.Role != record.RoleProbe:
		return fmt.Errorf("role: got %q, expected %q or %q", d.Role, record.RoleArm, record.RoleProbe)
	case d.Concurrency != nil && (*d.Concurrency < 1 || *d.Concurrency > maxConcurrency):
		return fmt.Errorf("concurrency: got %d, expected 1 to %d", *d.Concurrency, maxConcurrency)
	}
	for i, m := range d.Models {
		if slices.ContainsFunc(d.Models[:i], func(other Model) bool { return other.String() == m.String() }) {
			return fmt.Errorf("models: got %q twice, expected distinct names; set label on one of them", m)
		}
	}
	return cmp.Or(d.checkModelsDiffer(), d.checkReasoningDiffers())
}

// checkModelsDiffer returns an error if two models would share their calls, since one answer and its cost would then
// be counted twice.
func (d *Design) checkModelsDiffer() error {
	for _, arm := range d.Arms {
		modelsByKey := map[[3]string]Model{}
		for _, m := range d.Models {
			request := model.Request{Model: m.Model, Settings: m.Settings.WithOverrides(arm.Settings)}
			key := [3]string{string(request.EncodeCanonical()), m.Model.BaseURL, m.Model.KeyEnv}
			if duplicate, ok := modelsByKey[key]; ok {
				return fmt.Errorf("in arm %q, models %q and %q have the same name and settings, so they would share every answer; "+
					"for further samples, use repeats or a second arm", arm.Name, duplicate, m)
			}
			modelsByKey[key] = m
		}
	}
	return nil
}

func (e *experiment) addArm(arm *Arm) error {
	if arm.Name == "" {
		return errors.New("name: got an empty string, expected an arm name")
	}
	s, err := compileArm(arm, e.design.Cases)
	if err != nil {
		return err
	}
	for _, p := range s.placeholders {
		column, err := e.design.Cases.GetColumn(p.Column)
		if err != nil {
			return fmt.Errorf("{%s}: the cases have %w (for the braces themselves, write {{%s}})", p.Source, err, p.Source)
		}
		e.usedColumns[p.Source] = usedColumn{p, column}
	}
	if arm.Agent != nil && arm.Agent.PluginPath != "" {
		s.plugin, err = e.fileCache.readFiles(arm.Agent.PluginPath)
	}
	e.compiledArms = append(e.compiledArms, s)
	e.appendsSystem = e.appendsSystem || s.isPerCase()
	return err
}

func (e *experiment) countRecords() int {
	if e.recordIndexes != nil {
		return len(e.recordIndexes)
	}
	return len(e.items) * e.design.Repeats * len(e.design.Models) * len(e.compiledArms)
}

// recordKey is the indexes of a record in the design.
type recordKey struct{ caseIndex, repeat, modelIndex, armIndex int }

func (e *experiment) getRecordKey(i int) (key recordKey) {
	if e.recordIndexes != nil {
		i = e.recordIndexes[i]
	}
	key.armIndex = i % len(e.compiledArms)
	i /= len(e.compiledArms)
	key.modelIndex = i % len(e.design.Models)
	i /= len(e.design.Models)
	key.repeat = i % e.design.Repeats
	key.caseIndex = i / e.design.Repeats
	return key
}

func (e *experiment) getSettings(key recordKey) model.Settings {
	return e.design.Models[key.modelIndex].Settings.WithOverrides(e.design.Arms[key.armIndex].Settings)
}

// newSequence returns the calls of record i. It is not safe for concurrent use.
func (e *experiment) newSequence(i int) (_ dispatch.Sequence, err error) {
	key := e.getRecordKey(i)
	if key.caseIndex != e.caseIndex {
		e.values, err = e.readCaseValues(key.caseIndex)
		if err != nil {
			return nil, err
		}
		e.caseIndex = key.caseIndex
		if size := e.values.countBytes(); size != e.caseBytes[key.caseIndex] { // true only before other goroutines read e.caseBytes
			e.caseBytes[key.caseIndex] = size
		}
		e.fileCache.evictUnusedFiles()
	}
	s := e.compiledArms[key.armIndex]
	call := dispatch.Call{
		Request: model.Request{Model: e.design.Models[key.modelIndex].Model, Settings: e.getSettings(key)},
		Item:    e.callItems[key.caseIndex], Arm: s.Name, Repeat: key.repeat, Role: e.design.Role,
	}
	images, err := e.fileCache.readImages(s.images, e.values)
	if err == nil && s.Agent != nil {
		call.Request.Agent, err = e.buildAgent(s)
	}
	var sequence dispatch.Sequence = &stepSequence{arm: s, call: call, values: e.values, images: images}
	if err == nil && s.conversation != nil {
		sequence, err = e.newLiveConversation(i, call, images)
	}
	if err != nil {
		return nil, fmt.Errorf("arm %q, case %q: %w", s.Name, e.items[key.caseIndex], err)
	}
	return sequence, nil
}

// stepSequence is the dispatch.Sequence of one record: a call for each step or turn of its arm.
type stepSequence struct {
	arm     *compiledArm
	call    dispatch.Call // the fields that all steps have in common
	values  caseValues
	images  []transcript.Image
	answers []string
}

// NextCall returns the call that follows previous. An empty answer ends the sequence.
func (s *stepSequence) NextCall(previous *dispatch.Answer) (call dispatch.Call, done bool, err error) {
	if previous != nil {
		s.answers = append(s.answers, previous.Text)
		if previous.IsBlank || len(s.answers) == len(s.arm.calls) {
			return call, true, nil
		}
	}
	call = s.call
	call.Step = len(s.answers)
	call.IsLast = call.Step+1 == len(s.arm.calls)
	call.Request.Messages = s.arm.buildMessages(s.values, s.answers)
	if len(s.images) > 0 && (call.Step == 0 || len(s.arm.Steps) == 0) {
		call.Request.Messages[s.arm.getPromptIndex()].Images = s.images
	}
	return call, false, nil
}
