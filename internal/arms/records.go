package arms

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"
	"time"

	"evalsh/internal/dispatch"
	"evalsh/internal/model"
	"evalsh/internal/record"
	"evalsh/internal/table"
)

// A chunk of records ends at the first of these limits that it reaches.
const (
	maxChunkRows  = 2048
	maxChunkBytes = 4 << 20
)

// recordBuilder converts a design and its answers to a table. Its columns are computed chunk by chunk on access, so
// the strings of a large run are never all in memory.
type recordBuilder struct {
	experiment  *experiment
	answers     *dispatch.Answers
	chunkStarts []int // the first record index of each chunk, and then the record count
	chunkSizes  []int

	conversations map[int]*conversationRecord // by record index
}

func (e *experiment) buildRecords(answers *dispatch.Answers) (*table.Table, error) {
	builder := &recordBuilder{experiment: e, answers: answers, chunkStarts: []int{0}}
	if err := builder.summarizeConversations(); err != nil {
		return nil, err
	}
	builder.splitChunks()
	columns, err := builder.buildStandardColumns()
	if err != nil {
		return nil, err
	}
	var names []string
	for _, standard := range new(record.Record).ToRow() {
		names = append(names, standard.Key)
	}
	addColumn := func(name string, c *table.Column) string {
		for columns[name] != nil {
			name = "case_" + name
		}
		names = append(names, name)
		columns[name] = c
		return name
	}
	addColumn(record.SettingsNoteColumn, builder.newStringColumn(builder.getSettingsNote))
	addColumn("called_at", builder.newStringColumn(func(i int) string { return builder.getEndTime(i).Format(time.RFC3339) }))
	// A case's role column, such as a persona, keeps its name except in a probe.
	if builder.experiment.design.Role != record.RoleArm || !builder.experiment.design.Cases.HasColumn(record.RoleColumn) {
		addColumn(record.RoleColumn, builder.newStringColumn(func(int) string { return builder.experiment.design.Role }))
	}
	if slices.ContainsFunc(builder.experiment.design.Arms, func(a Arm) bool { return a.Agent != nil }) {
		addColumn("trace", builder.newColumn(table.Type{Kind: table.String}, builder.getTrace))
	}
	if slices.ContainsFunc(builder.experiment.compiledArms, (*compiledArm).hasFiles) {
		addColumn("files", builder.newColumn(getFilesType(), builder.getFiles))
	}
	builder.addDesignColumns(addColumn)
	if answers.HasCacheSaving() {
		addColumn(record.CacheSavingColumn, newSumColumn(builder, table.Float, func(o *dispatch.Outcome) *float64 { return &o.Details.CacheSavingUSD }))
	}
	builder.addConversationColumns(addColumn)
	var sharedInputs []any // assigned once the cases' columns are named
	addColumn(record.SharedInputsColumn, builder.newColumn(inferType([]any{""}), func(int) (any, error) { return sharedInputs, nil }))
	recordNames := map[string]string{}
	for _, name := range builder.experiment.design.Cases.GetColumnNames() {
		if name != "target" {
			recordNames[name] = addColumn(name, builder.buildCaseColumn(name))
		}
	}
	recordNames[builder.experiment.targetColumn] = "target"
	sharedInputs = builder.experiment.listSharedInputs(recordNames)
	ordered := make([]*table.Column, len(names))
	for i, name := range names {
		ordered[i] = columns[name]
	}
	return table.New(names, ordered)
}

func (builder *recordBuilder) splitChunks() {
	rowCount, byteCount := 0, 0
	for i := range builder.experiment.countRecords() {
		rowCount++
		byteCount += builder.experiment.caseBytes[builder.experiment.getRecordKey(i).caseIndex]
		for _, outcome := range builder.answers.GetChain(i) {
			byteCount += outcome.GetTextSize()
		}
		if c := builder.conversations[i]; c != nil {
			byteCount += c.byteCount
		}
		if rowCount == maxChunkRows || byteCount >= maxChunkBytes || i == builder.experiment.countRecords()-1 {
			builder.chunkStarts = append(builder.chunkStarts, i+1)
			builder.chunkSizes = append(builder.chunkSizes, rowCount)
			rowCount, byteCount = 0, 0
		}
	}
}

func (builder *recordBuilder) buildStandardColumns() (map[string]*table.Column, error) {
	requested, effective, err := builder.buildSettingsColumns()
	return map[string]*table.Column{
		"item": builder.newStringColumn(func(i int) string { return builder.experiment.items[builder.experiment.getRecordKey(i).caseIndex] }),
		"arm": builder.newStringColumn(func(i int) string {
			return builder.experiment.design.Arms[builder.experiment.getRecordKey(i).armIndex].Name
		}),
		"model":            builder.buildModelColumn(),
		"repeat":           builder.newColumn(table.Type{Kind: table.Int}, func(i int) (any, error) { return builder.experiment.getRecordKey(i).repeat, nil }),
		"status":           builder.newStringColumn(func(i int) string { status, _ := builder.getStatus(i); return status }),
		"reason":           builder.newStringColumn(func(i int) string { _, reason := builder.getStatus(i); return reason }),
		"prompt":           builder.newColumn(table.Type{Kind: table.String}, builder.getPrompt),
		"output":           builder.newBytesColumn(builder.appendOutput),
		"target":           builder.buildCaseColumn(builder.experiment.targetColumn),
		"score":            builder.newColumn(table.Type{Kind: table.Float}, func(int) (any, error) { return nil, nil }),
		"stop_reason":      builder.newStringColumn(builder.getStopReason),
		"input_tokens":     newSumColumn(builder, table.Int, func(o *dispatch.Outcome) *int64 { return o.InputTokens }),
		"output_tokens":    newSumColumn(builder, table.Int, func(o *dispatch.Outcome) *int64 { return o.OutputTokens }),
		"reasoning_tokens": newSumColumn(builder, table.Int, func(o *dispatch.Outcome) *int64 { return o.ReasoningTokens }),
		"cost_usd":         newSumColumn(builder, table.Float, func(o *dispatch.Outcome) *float64 { return o.CostUSD }),
		"latency_ms":       newSumColumn(builder, table.Float, func(o *dispatch.Outcome) *float64 { return o.LatencyMS }),
		"model_version":    builder.newStringColumn(func(i int) string { return builder.getLastOutcome(i).Version }),

		"settings": requested, "effective_settings": effective, "transcript": builder.newColumn(getTranscriptType(), builder.buildTranscript),
	}, err
}

func (builder *recordBuilder) newColumn(t table.Type, value func(i int) (any, error)) *table.Column {
	return table.NewColumn(t, builder.chunkSizes, table.SourceFunc(func(chunk int) (*table.Vector, error) {
		vector := table.NewVector(t)
		for i := builder.chunkStarts[chunk]; i < builder.chunkStarts[chunk+1]; i++ {
			v, err := value(i)
			if err != nil {
				return nil, err
			}
			vector.Append(v)
		}
		return vector, nil
	}))
}

// newBytesColumn returns a string column whose cell i is what appendText appends. An empty cell is None.
func (builder *recordBuilder) newBytesColumn(appendText func(dst []byte, i int) ([]byte, error)) *table.Column {
	return table.NewColumn(table.Type{Kind: table.String}, builder.chunkSizes, table.SourceFunc(func(chunk int) (v *table.Vector, err error) {
		rows := builder.chunkSizes[chunk]
		v = &table.Vector{Kind: table.String, Len: rows, Offsets: make([]uint32, rows+1), Nulls: make([]bool, rows)}
		for k := range rows {
			v.Bytes, err = appendText(v.Bytes, builder.chunkStarts[chunk]+k)
			if err != nil {
				return nil, err
			}
			if k == rows/8 {
				v.Bytes = slices.Grow(v.Bytes, min(8*len(v.Bytes), maxChunkBytes))
			}
			v.Offsets[k+1] = uint32(len(v.Bytes))
			v.Nulls[k] = v.Offsets[k+1] == v.Offsets[k]
		}
		if !slices.Contains(v.Nulls, true) {
			v.Nulls = nil
		}
		return v, nil
	}))
}

func (builder *recordBuilder) newStringColumn(value func(i int) string) *table.Column {
	return builder.newBytesColumn(func(dst []byte, i int) ([]byte, error) { return append(dst, value(i)...), nil })
}

// newSumColumn returns a column of the sum of getAmount over each record's calls. A cell is None if any term is nil.
func newSumColumn[T int64 | float64](builder *recordBuilder, kind table.Kind, getAmount func(*dispatch.Outcome) *T) *table.Column {
	return builder.newColumn(table.Type{Kind: kind}, func(i int) (any, error) { return sumAmounts(builder.getModelChain(i), getAmount), nil })
}

func sumAmounts[T int64 | float64](chain []dispatch.Outcome, getAmount func(*dispatch.Outcome) *T) any {
	var sum T
	for k := range chain {
		part := getAmount(&chain[k])
		if part == nil {
			return nil
		}
		sum += *part
	}
	return sum
}

func (builder *recordBuilder) buildModelColumn() *table.Column {
	labels := make([]string, len(builder.experiment.design.Models))
	for i, m := range builder.experiment.design.Models {
		labels[i] = cmp.Or(m.String(), model.Command)
	}
	return builder.newStringColumn(func(i int) string { return labels[builder.experiment.getRecordKey(i).modelIndex] })
}

func (builder *recordBuilder) buildCaseColumn(name string) *table.Column {
	c, err := builder.experiment.design.Cases.GetColumn(name)
	if err != nil {
		return builder.newColumn(table.Type{}, func(int) (any, error) { return nil, nil })
	}
	if builder.isStateLike(c.Type) {
		return builder.newStateColumn(func(i int) (any, error) { return c.GetValue(builder.experiment.getRecordKey(i).caseIndex) })
	}
	return builder.newColumn(c.Type, func(i int) (any, error) { return c.GetValue(builder.experiment.getRecordKey(i).caseIndex) })
}

func (builder *recordBuilder) getLastOutcome(i int) *dispatch.Outcome {
	chain := builder.getModelChain(i)
	if len(chain) == 0 { // the simulated user failed in the first turn
		return &dispatch.Outcome{Details: new(dispatch.Details), IsBlank: true}
	}
	return &chain[len(chain)-1]
}

func (builder *recordBuilder) getEndTime(i int) time.Time {
	chain := builder.answers.GetChain(i)
	return chain[len(chain)-1].GetEndTime()
}

func (builder *recordBuilder) getStatus(i int) (status, reason string) {
	last := builder.getLastOutcome(i)
	output := []byte("not blank")
	if last.IsBlank {
		output = nil
	}
	failure, hasToolCalls := last.Failure, last.HasToolCalls()
	if c := builder.conversations[i]; c != nil {
		failure, hasToolCalls = c.failure, c.hasToolCalls
	}
	status, reason = record.CheckValidity(output, []byte(failure), hasToolCalls)
	if status == record.StatusInvalid && failure == "" {
		reason += explainEmptyOutput(last)
	}
	return status, reason
}

// getStopReason returns the stop reason of the first truncated call of record i, or else that of its last call.
func (builder *recordBuilder) getStopReason(i int) string {
	if c := builder.conversations[i]; c != nil && c.stopReason != "" {
		return c.stopReason
	}
	chain := builder.getModelChain(i)
	for k := range len(chain) - 1 {
		if record.IsTruncated(chain[k].StopReason) {
			return chain[k].StopReason
		}
	}
	return builder.getLastOutcome(i).StopReason
}

func (builder *recordBuilder) getSettingsNote(i int) string {
	return strings.Join(builder.getLastOutcome(i).Details.Notes, "; ")
}

func (builder *recordBuilder) appendOutput(dst []byte, i int) ([]byte, error) {
	if len(builder.getModelChain(i)) == 0 {
		return dst, nil
	}
	return builder.answers.AppendText(dst, builder.getLastOutcome(i))
}

func (builder *recordBuilder) getPrompt(i int) (any, error) {
	if c := builder.conversations[i]; c != nil && c.hasOpeningPrompt {
		return c.prompt, nil
	}
	key := builder.experiment.getRecordKey(i)
	v, err := builder.experiment.readCaseValues(key.caseIndex)
	return builder.experiment.compiledArms[key.armIndex].renderPrompt(v), err
}

// buildSettingsColumns returns the requested and the effective settings with one type, so that they are comparable.
func (builder *recordBuilder) buildSettingsColumns() (requested, effective *table.Column, err error) {
	armCount := len(builder.experiment.design.Arms)
	cellCount := len(builder.experiment.design.Models) * armCount
	getCellIndex := func(i int) int {
		key := builder.experiment.getRecordKey(i)
		return key.modelIndex*armCount + key.armIndex
	}
	dicts := make([]any, cellCount)
	for i := range cellCount {
		dicts[i] = convertEmptyToNone(encodeSettings(builder.experiment.getSettings(recordKey{modelIndex: i / armCount, armIndex: i % armCount})))
	}
	type settingsKey struct {
		details   *dispatch.Details
		cellIndex int
	}
	getKey := func(i int) settingsKey { return settingsKey{builder.getLastOutcome(i).Details, getCellIndex(i)} }
	effectiveByKey := map[settingsKey]any{}
	for i := range builder.experiment.countRecords() {
		if _, seen := effectiveByKey[getKey(i)]; seen {
			continue
		}
		settings := builder.getLastOutcome(i).Details.EffectiveSettings
		position := builder.experiment.getRecordKey(i)
		if builder.experiment.design.Arms[position.armIndex].Agent == nil {
			settings = model.RestoreThinkingBudget(builder.experiment.design.Models[position.modelIndex].Model, settings)
		}
		effectiveByKey[getKey(i)] = convertEmptyToNone(encodeSettings(settings))
		dicts = append(dicts, effectiveByKey[getKey(i)])
	}
	all, err := table.FromValues(dicts)
	if err != nil {
		return nil, nil, err
	}
	return builder.newColumn(all.Type, func(i int) (any, error) { return dicts[getCellIndex(i)], nil }),
		builder.newColumn(all.Type, func(i int) (any, error) { return effectiveByKey[getKey(i)], nil }), nil
}

// encodeSettings returns the fields of settings that are set.
func encodeSettings(settings model.Settings) table.Dict {
	dict := table.Dict{
		{Key: model.SettingTemperature, Value: table.DereferenceOrNil(settings.Temperature)},
		{Key: model.SettingTopP, Value: table.DereferenceOrNil(settings.TopP)},
		{Key: model.SettingMaxTokens, Value: table.DereferenceOrNil(settings.MaxTokens)},
		{Key: model.SettingSeed, Value: table.DereferenceOrNil(settings.Seed)},
	}
	if len(settings.Stop) > 0 {
		stop := make([]any, len(settings.Stop))
		for i, text := range settings.Stop {
			stop[i] = text
		}
		dict = append(dict, table.Entry{Key: model.SettingStop, Value: stop})
	}
	if settings.Reasoning != "" {
		dict = append(dict, table.Entry{Key: model.SettingReasoning, Value: settings.Reasoning})
	}
	if settings.ThinkingBudget > 0 {
		dict = append(dict, table.Entry{Key: "thinking_budget", Value: settings.ThinkingBudget})
	}
	if len(settings.Extra) > 0 {
		extra, _ := json.Marshal(settings.Extra) // the settings have been validated
		dict = append(dict, table.Entry{Key: "extra", Value: string(extra)})
	}
	return slices.DeleteFunc(dict, func(e table.Entry) bool { return e.Value == nil })
}

func convertEmptyToNone(dict table.Dict) any {
	if len(dict) == 0 {
		return nil
	}
	return dict
}
