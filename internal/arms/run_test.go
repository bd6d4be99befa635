package arms

import (
	"bytes"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"evalsh/internal/dispatch"
	"evalsh/internal/model"
	"evalsh/internal/providertest"
	"evalsh/internal/record"
	"evalsh/internal/table"
	"evalsh/internal/vfs"
)

type fixture struct {
	*testing.T
	*providertest.Server
	dir string
}

func newFixture(t *testing.T, handler providertest.Handler) *fixture {
	return &fixture{t, providertest.StartServer(t, handler), t.TempDir()}
}

func echoPrompt(c providertest.Call) providertest.Answer {
	return providertest.Answer{Text: "<" + c.Prompt + ">"}
}

// newCases returns a table of rows in the form "name=value name=value".
func newCases(rows ...string) *table.Table {
	dicts := make([]table.Dict, len(rows))
	for i, row := range rows {
		for field := range strings.FieldsSeq(row) {
			name, value, _ := strings.Cut(field, "=")
			dicts[i] = append(dicts[i], table.Entry{Key: name, Value: value})
		}
	}
	t, _ := table.FromRows(dicts)
	return t
}

func newDesign(cases *table.Table, arms ...Arm) Design {
	return Design{
		Cases: cases, Arms: arms, Models: []Model{{Model: model.Model{Vendor: "openai", Name: "mock"}}},
		Options: Options{Repeats: 1, Role: record.RoleArm, Concurrency: new(1)},
	}
}

func (b *fixture) tryDesign(d Design) (*table.Table, error) {
	dispatcher := dispatch.New(dispatch.Config{Store: b.dir, Registry: b.NewRegistry(), IsExecAllowed: true})
	records, _, err := RunDesign(b.Context(), dispatcher, vfs.New(b.dir), io.Discard, d)
	return records, err
}

func (b *fixture) runDesign(d Design) *table.Table {
	b.Helper()
	records, err := b.tryDesign(d)
	if err == nil {
		_, err = records.GetRows()
	}
	if err != nil {
		b.Fatal(err)
	}
	return records
}

// expectColumn compares the column name of records with expected, a JSON array, ignoring spaces.
func (b *fixture) expectColumn(records *table.Table, name, expected string) {
	b.Helper()
	column, err := records.GetColumn(name)
	if err != nil {
		b.Fatal(err)
	}
	if values, err := column.GetValues(); err != nil || strings.ReplaceAll(table.FormatValue(values), " ", "") != strings.ReplaceAll(expected, " ", "") {
		b.Errorf("column %s: got %s (error %v), expected %s", name, table.FormatValue(values), err, expected)
	}
}

func (b *fixture) writeFile(name string, data []byte) {
	if err := vfs.New(b.dir).WriteFile(filepath.Join("in", name), data); err != nil {
		b.Fatal(err)
	}
}

func TestRunDesign_InterleavesArmsAndCopiesCaseColumns(t *testing.T) {
	b := newFixture(t, echoPrompt)
	d := newDesign(newCases("id=x q=1 target=t prompt=own role=pirate", "id=y q=2"),
		Arm{Name: "a", Prompt: "{q}"}, Arm{Name: "b", Prompt: "{q}!", Settings: model.Settings{Temperature: new(0.5)}})
	records := b.runDesign(d)
	b.expectColumn(records, "item", `["x","x","y","y"]`)
	b.expectColumn(records, "prompt", `["1","1!","2","2!"]`)
	b.expectColumn(records, "output", `["<1>","<1!>","<2>","<2!>"]`)
	b.expectColumn(records, "target", `["t","t",null,null]`)
	b.expectColumn(records, "case_prompt", `["own","own",null,null]`)
	b.expectColumn(records, "role", `["pirate","pirate",null,null]`)
	b.expectColumn(records, "effective_settings.temperature", `[null,0.5,null,0.5]`)
	b.expectColumn(records, "cost_usd", `[0,0,0,0]`)
	if second := b.GetCalls()[1].Prompt; second != "1!" {
		t.Errorf("prompt of call 2: got %q, expected `1!`", second)
	}
	if same, err := table.Equal(t.Context(), records, b.runDesign(d)); !same || len(b.GetCalls()) != 4 {
		t.Errorf("replay: got equal = %v, %d calls and error %v, expected equal records and 4 calls", same, len(b.GetCalls()), err)
	}
	d.Role = record.RoleProbe
	b.expectColumn(b.runDesign(d).TakeFirstRows(1), "role", `["probe"]`)
	if len(b.GetCalls()) != 8 {
		t.Errorf("call count after the probe: got %d, expected 8", len(b.GetCalls()))
	}
}

func TestRunDesign_RecordsEmptyReplyAsInvalidWithCost(t *testing.T) {
	b := newFixture(t, providertest.RepeatAnswer(providertest.Answer{StopReason: "length", InputTokens: 10, OutputTokens: 100, ReasoningTokens: 100}))
	d := newDesign(newCases("id=x q=1"), Arm{Name: "a", Steps: []string{"{q}", "{previous}"}})
	d.Models[0].Model.Price, d.BudgetUSD = &model.Price{Output: 10}, new(1.0)
	records := b.runDesign(d)
	b.expectColumn(records, "status", `["invalid"]`)
	b.expectColumn(records, "reason", `["empty output: max_tokens = 4096 was reached before the answer began; raise max_tokens"]`)
	b.expectColumn(records, "score", `[null]`)
	b.expectColumn(records, "cost_usd", `[0.001]`)
}

func TestRunDesign_ComputesItemIndependentlyOfOtherCases(t *testing.T) {
	b, arm := newFixture(t, echoPrompt), Arm{Name: "a", Prompt: "{q}"}
	// printf '{"k": "v", "q": "2"}' | sha256sum
	b.expectColumn(b.runDesign(newDesign(newCases("q=2 k=v", "q=1 k=v"), arm)).TakeFirstRows(1), "item", `["bc5e10afbdd2da45"]`)
	b.expectColumn(b.runDesign(newDesign(newCases("k=v q=3 more=x", "q=2 k=v"), arm)), "output", `["<3>","<2>"]`)
	if len(b.GetCalls()) != 3 {
		t.Errorf("got %d calls, expected 3", len(b.GetCalls()))
	}
}

func TestRunDesign_ChainsTurnsAndSteps(t *testing.T) {
	b := newFixture(t, echoPrompt)
	records := b.runDesign(newDesign(newCases("id=x q={previous}"),
		Arm{Name: "turns", System: "S", Turns: []Turn{{"user", "1+1"}, {"assistant", "2"}, {"user", "{q}"}, {"user", "sure?"}}},
		Arm{Name: "steps", Steps: []string{"a", "b{previous}", "{step1}{step2}{q}"}}))
	b.expectColumn(records, "output", `["<sure?>","<<a><b<a>>{previous}>"]`)
	b.expectColumn(records, "prompt", `["{previous}","a"]`)
	b.expectColumn(records, "output_tokens", `[10,15]`)
	var sent []string
	for _, call := range b.GetCalls() {
		text := call.System
		for _, m := range call.Messages {
			text += "|" + m.Content
		}
		sent = append(sent, text)
	}
	for _, expected := range []string{"S|1+1|2|{previous}|<{previous}>|sure?", "|b<a>"} {
		if !strings.Contains(strings.Join(sent, "\n")+"\n", "\n"+expected+"\n") {
			t.Errorf("sent calls: got %q, expected one equal to %q", sent, expected)
		}
	}
	messages, _ := record.GetCell(records, "transcript", 0)
	if n := len(messages.([]any)); n != 7 {
		t.Errorf("transcript length: got %d, expected 7", n)
	}
}

func TestRunDesign_SendsNewCallForChangedImage(t *testing.T) {
	b := newFixture(t, echoPrompt)
	d := newDesign(newCases("id=x"), Arm{Name: "a", System: "S", Prompt: "What is this?", Images: []string{"in/{id}.png"}})
	for _, pixels := range []string{"one", "one", "two"} {
		b.writeFile("x.png", []byte("\x89PNG\r\n\x1a\n"+pixels))
		b.runDesign(d)
	}
	if calls := b.GetCalls(); len(calls) != 2 || !strings.Contains(calls[0].RawBody, "data:image/png;base64,") {
		t.Errorf("got calls %v, expected 2 calls, the first with a PNG data URL", calls)
	}
}

func TestRunDesign_RecordsOutputAndFilesOfCommandAgent(t *testing.T) {
	if _, err := exec.LookPath("sh"); err != nil {
		t.Skip(err)
	}
	b := newFixture(t, echoPrompt)
	command := model.Agent{Kind: model.Command, Command: []string{"sh", "-c", `printf %s "$0" > asked.txt; cat deep/given.txt`}}
	d := newDesign(newCases("id=x q=hello"), Arm{Name: "a", Prompt: "{q}", Agent: &Agent{Agent: command, FilePaths: []string{"in/{id}"}}})
	d.Models = nil
	for _, given := range []string{"one", "two"} {
		b.writeFile("x/deep/given.txt", []byte(given))
		records := b.runDesign(d)
		b.expectColumn(records, "output", `["`+given+`"]`)
		b.expectColumn(records, "files", `[[{"path":"asked.txt","content":"hello","changed":false}]]`)
		b.expectColumn(records, "model", `["command"]`)
	}
}

func TestBuildFirstCall_ReadsAgentLimitsFromCase(t *testing.T) {
	cases, _ := table.FromRows([]table.Dict{{
		{Key: "max_turns", Value: 3}, {Key: "timeout_seconds", Value: 9}, {Key: "allowed_tools", Value: []any{"Read"}}, {Key: appendedSystemColumn, Value: "S"},
	}})
	agent := &Agent{Agent: model.Agent{Kind: model.ClaudeCode, MaxTurns: 7}, PerCase: true}
	e, err := newExperiment(t.Context(), fileCache{}, newDesign(cases, Arm{Name: "a", Prompt: "go", Agent: agent}))
	if err != nil {
		t.Fatal(err)
	}
	sequence, err := e.newSequence(0)
	if err != nil {
		t.Fatal(err)
	}
	call, _, err := sequence.NextCall(nil)
	expected := `{"role":"system","text":"S"},{"role":"user","text":"go"}],"agent":{"kind":"claude-code","timeout_ms":9000,"max_turns":7,"allowed_tools":["Read"]}}`
	if got := call.Request.EncodeCanonical(); err != nil || !bytes.HasSuffix(got, []byte(expected)) {
		t.Errorf("got %s, %v, expected the suffix %s", got, err, expected)
	}
}

func TestRunDesign_RejectsInvalidDesignBeforeAnyCall(t *testing.T) {
	b, good := newFixture(t, echoPrompt), Arm{Name: "a", Prompt: "{question}"}
	two := newCases("id=x question=1", "id=y question=2")
	twice := newDesign(two, good)
	twice.Models = append(twice.Models, twice.Models[0])
	alike := newDesign(two, Arm{Name: "a", Prompt: "{question}", Settings: model.Settings{Temperature: new(0.0)}})
	alike.Models = append(alike.Models, Model{Model: alike.Models[0].Model, Settings: model.Settings{Temperature: new(1.0)}, Label: "hot"})
	b.writeFile("x.png", []byte("\x89PNG\r\n\x1a\n"))
	for expected, d := range map[string]Design{
		`arm "b": {questoin}: the cases have no column "questoin"; did you mean "question"?`: newDesign(two, good, Arm{Name: "b", Prompt: "{questoin}"}),

		`case "y" has no value for {question}`: newDesign(newCases("id=x question=1", "id=y"), good),
		`cases 1 and 2 have the same id, "x"`:  newDesign(newCases("id=x question=1", "id=x question=2"), good),
		`case 2 has no id`:                     newDesign(newCases("id=x question=1", "question=2"), good),
		`remove duplicates with distinct`:      newDesign(newCases("question=1", "question=1"), good),
		`no case would reach the model`:        newDesign(two, Arm{Name: "a", Prompt: "{{ question }}"}),
		`no column "previous"`:                 newDesign(two, Arm{Name: "a", Steps: []string{"{previous}"}}),
		`case "y": no file in/y.png`:           newDesign(two, Arm{Name: "a", Prompt: "?", Images: []string{"in/{id}.png"}}),
		`contains the store`:                   newDesign(two, Arm{Name: "a", Prompt: "?", Images: []string{"."}}),
		`cases: got 0 rows`:                    newDesign(newCases(), good),
		`set label on one of them`:             twice,
		`would share every answer`:             alike,
	} {
		if _, err := b.tryDesign(d); err == nil || !strings.Contains(err.Error(), expected) {
			t.Errorf("got %v, expected %s", err, expected)
		}
	}
	if _, err := os.Stat(filepath.Join(b.dir, "calls")); err == nil || len(b.GetCalls()) > 0 {
		t.Errorf("invalid designs: got %d calls and os.Stat error %v, expected 0 calls and no calls directory", len(b.GetCalls()), err)
	}
}
