package report

import (
	"fmt"
	"slices"
	"strings"

	"evalsh/internal/display"
	"evalsh/internal/record"
	"evalsh/internal/textfmt"
	"evalsh/internal/transcript"
)

// entry is one record in the transcript browser.
type entry struct {
	Set               int               `json:"set"`
	Claim             string            `json:"claim,omitempty"`
	Item              string            `json:"item,omitempty"`
	Model             string            `json:"model,omitempty"`
	Arm               string            `json:"arm,omitempty"`
	Probe             bool              `json:"probe,omitempty"`
	Status            string            `json:"status,omitempty"`
	Score             *float64          `json:"score,omitempty"`
	MaxScore          *float64          `json:"top,omitempty"` // the maximum of the score's scale
	By                map[string]string `json:"by,omitempty"`  // the values of the columns that results group by
	StopReason        string            `json:"stop,omitempty"`
	IsCutOff          bool              `json:"cut_off,omitempty"`
	Extracted         string            `json:"extracted,omitempty"`
	IsUnextracted     bool              `json:"unextracted,omitempty"`
	Metadata          string            `json:"facts,omitempty"`
	Blocks            []block           `json:"blocks,omitempty"`
	omittedBlockCount int               // the number of blocks removed from the middle
}

// block is a labelled text of an entry: a message, the target, a judgment.
type block struct {
	Kind             string `json:"kind"`
	Label            string `json:"label,omitempty"` // displayed instead of Kind, if set
	Text             string `json:"text"`
	Rubric           string `json:"rubric,omitempty"` // a criterion's text
	Outcome          string `json:"outcome,omitempty"`
	BlindOutcome     string `json:"blind,omitempty"`
	IsUnscored       bool   `json:"unscored,omitempty"`
	omittedByteCount int    // the number of bytes removed from the middle
}

// criterionKind is the kind of a block that shows a judgment.
const criterionKind = "criterion"

// maxRubricBytes limits a criterion's text, which every record repeats.
const maxRubricBytes = 4000

// recordReader returns a record's value in column name, or nil.
type recordReader func(name string) any

func (r recordReader) getText(name string) string {
	if value := r(name); value != nil {
		return display.FormatValue(value)
	}
	return ""
}

func (r recordReader) getLabel(column string) string { return formatEntryLabel(r.getText(column)) }

func formatEntryLabel(text string) string {
	return textfmt.EscapeControl(textfmt.TruncateBytes(text, 300))
}

func (r recordReader) getNumber(name string) *float64 {
	if x, ok := textfmt.ToFiniteNumber(r(name)); ok {
		return &x
	}
	return nil
}

func (r recordReader) buildEntry(set int, groupColumns []string, judged annotations) entry {
	e := entry{
		Set: set, Claim: r.getLabel(claimColumn), Item: r.getLabel("item"), Model: r.getLabel("model"), Arm: r.getLabel("arm"),
		Status: r.getLabel("status"), Score: r.getNumber("score"), MaxScore: r.getNumber(record.ScoreMaxColumn), Blocks: r.buildConversation(),
		Probe: r.getText("role") == record.RoleProbe, StopReason: r.getLabel("stop_reason"), IsCutOff: record.IsTruncated(r.getText("stop_reason")),
		Extracted: r.getLabel(record.ExtractedColumn), IsUnextracted: r(record.UnextractedColumn) == true,
	}
	if len(groupColumns) > 0 {
		e.By = map[string]string{}
	}
	for _, name := range groupColumns {
		e.By[name] = r.getLabel(name)
	}
	var metadata []string
	for _, name := range []string{"repeat", "output_tokens", "stop_reason"} {
		if text := r.getLabel(name); text != "" {
			metadata = append(metadata, strings.ReplaceAll(name, "_", " ")+" "+text)
		}
	}
	e.Metadata = strings.Join(metadata, " · ")
	for _, name := range []string{"target", record.ExtractedColumn, "reason"} {
		if text := r.getText(name); text != "" {
			e.Blocks = append(e.Blocks, block{Kind: "grading", Label: name, Text: text})
		}
	}
	// A criteria column that grade() did not write belongs to the case; it does not decode and is not displayed.
	judgments, _ := record.DecodeJudgments(r(record.CriteriaColumn))
	blindVerdicts := r.selectRows(judged.blindVerdicts)
	for _, j := range judgments {
		if len(judgments) > 1 || j.IsJudged() {
			b := block{Kind: criterionKind, Label: j.Criterion, Rubric: textfmt.TruncateBytes(j.Text, maxRubricBytes), Outcome: formatOutcome(j), IsUnscored: !j.IsScored, Text: j.Reason}
			b.addBlindVerdict(blindVerdicts)
			e.Blocks = append(e.Blocks, b)
		}
	}
	e.Blocks = append(e.Blocks, r.buildPairBlocks(r.selectRows(judged.pairs))...)
	return e
}

func formatOutcome(j record.Judgment) string {
	switch passed := j.GetPassed(); {
	case j.Score == nil:
		return "Ungraded"
	case passed == nil:
		return textfmt.FormatPercent(*j.Score)
	case *passed:
		return "Passed"
	}
	return "Failed"
}

// buildConversation returns the transcript's blocks, with the prompt and the output added if the transcript lacks them.
func (r recordReader) buildConversation() (blocks []block) {
	messages, _ := record.DecodeTranscript(r("transcript")) // a transcript in another format is ignored
	hasUserMessage := slices.ContainsFunc(messages, func(m transcript.Message) bool { return m.Role == transcript.User })
	if prompt := r.getText("prompt"); prompt != "" && !hasUserMessage {
		blocks = append(blocks, block{Kind: transcript.User, Text: prompt})
	}
	for _, m := range messages {
		b := block{Kind: m.Role, Text: m.Content}
		if m.Tool != "" || m.IsError {
			b.Label = strings.TrimSpace(strings.ReplaceAll(m.Role, "_", " ") + " " + m.Tool)
		}
		if m.IsError {
			b.Label += " (error)"
		}
		blocks = append(blocks, b)
	}
	output := r.getText("output")
	hasOutput := slices.ContainsFunc(blocks, func(b block) bool { return b.Kind == transcript.Assistant && b.Text == output })
	if output != "" && !hasOutput {
		blocks = append(blocks, block{Kind: transcript.Assistant, Label: "output", Text: output})
	}
	return blocks
}

// blockOverhead is the approximate size in bytes of a block's JSON and truncation marker, excluding its text.
const blockOverhead = 60

func (e *entry) computeSize() (bytes int) {
	for _, b := range e.Blocks {
		bytes += blockOverhead + len(b.Text) + len(b.Rubric)
	}
	return bytes
}

// truncateMiddle reduces e to about maxBytes by removing the middle blocks, then the middle of the longest texts. It
// preserves the end, which contains the answer.
func (e *entry) truncateMiddle(maxBytes int) {
	if e.computeSize() <= maxBytes {
		return
	}
	if keep := maxBytes / (4 * blockOverhead); len(e.Blocks) > 2*keep {
		e.omittedBlockCount += len(e.Blocks) - 2*keep
		e.Blocks = slices.Delete(e.Blocks, keep, len(e.Blocks)-keep)
	}
	var sizes []int
	for _, b := range e.Blocks {
		sizes = append(sizes, len(b.Text), len(b.Rubric))
	}
	half := computeSizeLimit(sizes, maxBytes-blockOverhead*len(e.Blocks)) / 2
	for i := range e.Blocks {
		b := &e.Blocks[i]
		if size := len(b.Text); size/2 > half {
			b.Text = b.Text[:half] + b.Text[size-half:]
			b.omittedByteCount += size - 2*half
		}
		b.Rubric = textfmt.TruncateBytes(b.Rubric, 2*half)
	}
}

// finalizeBlocks inserts the truncation markers and escapes control characters. It must be called once, after
// truncateMiddle.
func (e *entry) finalizeBlocks() {
	for i, b := range e.Blocks {
		if half := len(b.Text) / 2; b.omittedByteCount > 0 {
			b.Text = fmt.Sprintf("%s\n[… %s left out …]\n%s", strings.ToValidUTF8(b.Text[:half], ""), textfmt.FormatCount(b.omittedByteCount, "byte"), strings.ToValidUTF8(b.Text[half:], ""))
		}
		b.Kind = textfmt.EscapeControl(textfmt.TruncateBytes(b.Kind, 40))
		b.Label = textfmt.EscapeControl(textfmt.TruncateBytes(b.Label, 200))
		b.Text = textfmt.EscapeControl(b.Text)
		b.Rubric = textfmt.EscapeControl(b.Rubric)
		e.Blocks[i] = b
	}
	if e.omittedBlockCount > 0 {
		e.Blocks = slices.Insert(e.Blocks, len(e.Blocks)/2, block{Kind: "gap", Label: "left out", Text: textfmt.FormatCount(e.omittedBlockCount, "message")})
	}
}

func (e entry) isTruncated() bool {
	return e.omittedBlockCount > 0 || slices.ContainsFunc(e.Blocks, func(b block) bool { return b.omittedByteCount > 0 })
}
