package grade

import (
	"fmt"
	"math/big"
	"reflect"
	"strings"
	"testing"

	"golang.org/x/text/language"
	"golang.org/x/text/message"
	"pgregory.net/rapid"

	"evalsh/internal/pattern"
	_ "evalsh/internal/seeded"
	"evalsh/internal/table"
)

var target = Target{Column: "target"}

type gradingExample struct {
	output string
	target any
}

// newOutputRow returns a row that has output and no column.
func newOutputRow(output string) *Row {
	return &Row{Output: []byte(output), table: mustSucceed(table.FromRows(nil)), chunk: table.Chunk{Len: 1}}
}

// examplesByOutcome lists examples under "right", "wrong", "unextracted" or "ungraded".
type examplesByOutcome map[string][]gradingExample

func gradeExample(t testing.TB, g *Grader, e gradingExample) (string, table.Dict) {
	t.Helper()
	row := gradeRows(t, g, newDict("output", e.output, "target", e.target))[0]
	switch {
	case getCell(row, "status") != "valid":
		return getCell(row, "status").(string), row
	case getCell(row, "unextracted") == true && getCell(row, "score") == 0.0:
		return "unextracted", row
	case getCell(row, "score") == 1.0:
		return "right", row
	}
	return "wrong", row
}

func (o examplesByOutcome) checkOutcomes(t *testing.T, g *Grader) {
	t.Helper()
	for expected, examples := range o {
		for _, e := range examples {
			if got, row := gradeExample(t, g, e); got != expected {
				t.Errorf("%.80q for %v is %s, expected %s (extracted %.80v)", e.output, e.target, got, expected, getCell(row, "extracted"))
			}
		}
	}
}

func TestNumber_ComparesLiteralsByValue(t *testing.T) {
	examplesByOutcome{
		"right": {
			{"x = -8.", -8}, {"x = −8", "-8"}, {"x=–8", -8}, {"x = - 8", -8}, {"**-8**", -8}, {"(-8)", -8}, {"It is negative 8.", -8}, {"It is minus 8.", -8},
			{"答案是-8。", -8}, {"a loss of -$8", -8}, {"$-8$", -8}, {`-\$8.00`, -8}, {"+8", 8}, {"- 8", 8}, {"-0", 0}, {"it is—8", 8},

			{"The total is $1,250.00.", 1250}, {"1250", "$1,250"}, {"1,250,000", 1250000}, {"12,50,000", 1250000}, {`1{,}250`, 1250},
			{`1\,250`, 1250}, {`1,\!250`, 1250}, {"1\u202f250", 1250}, {"1'250", 1250},
			{"2.50", 2.5}, {"about .5", "0.5"}, {"5.0", 5}, {"007", 7}, {"7", "007"}, {"So it ends.5 remain", 5}, {"Hmm...5", 5}, {"0.3", 0.30000000000000004},
			{"3/4", 0.75}, {"0.75", "3/4"}, {"6 / 8", "3/4"}, {"-3/4", -0.75}, {"1/3", 1.0 / 3}, {"2 1/2 cups", 2.5}, {"2½", 2.5}, {"so ¾.", 0.75},
			{`\frac{3}{4}`, 0.75}, {`$-\dfrac{1}{2}$`, -0.5}, {`\frac{-1}{2}`, -0.5}, {`\frac34`, 0.75}, {`2\frac{1}{2}`, 2.5}, {`\boxed{42}`, 42}, {`\(\boxed{-1{,}000}\)`, -1000},
			{"50%", 50}, {"50%", 0.5}, {`50\%`, "50%"}, {"0.5", "50%"}, {"50 percent", 0.5}, {"1.2 million", 1200000},
			{"1e3", 1000}, {"1.5E-3", 0.0015}, {"1.5 × 10^3", 1500}, {`3 \times 10^{-2}`, 0.03}, {"2 x 10⁻³", 0.002}, {"2^10", 1024}, {"10³", 1000}, {"1e22", 1e22},
			{"25 m^2", 25}, {`25 \text{ cm}^{2}`, 25}, {"25 m²", 25}, {"44 g of CO2", 44}, {"7 for x_1", 7}, {"the 3rd", 3}, {`90^\circ`, 90}, {"5 eggs", 5}, {"$5/hour", 5},
			{"123456789012345678901234567890", "123456789012345678901234567890"}, {"9007199254740993", int64(9007199254740993)},
			{"2, no wait, 3\n\nThat is all, and I hope that it helps.", 3}, {"4", []any{3, 4}}, {"12", "12 apples"},
			{"-**42**", -42}, {`-\boxed{8}`, -8}, {"1 250 000", 1250000}, {"12 050.5", 12050.5},
		},
		"wrong": {
			{"It is 317", 17}, {"8", -8}, {"-8", 8}, {"−8", 8}, {"12.5", 2.5}, {"12.5", 5}, {"12.5", 12}, {"10-20", -20}, {"2024-01-15", -15}, {"100", 1}, {"100", "10"},
			{"1,250", 250}, {"1,250", 1.25}, {"3/4", 4}, {`\frac{3}{4}`, 4}, {"1/0", 0}, {"2 1/2", 0.5}, {"0.33", "1/3"}, {"v1.2.3", 0.3},
			{"1e3", 3}, {"10^3", 3}, {"25 m^2", 2}, {"0.5%", "50%"}, {"50%", "0.5%"}, {"2 billion", "2 million"}, {"17, no, 18", 17},
			{`\sqrt{2}`, 2}, {"√2", 2}, {`2\pi`, 2}, {`\frac{\pi}{2}`, 2}, {`\frac{2}{x}`, 2}, {"2^n", 2}, {"x/2", 2}, {"1 000 000", 0},
			{"9007199254740992", int64(9007199254740993)}, {"123456789012345678901234567891", "123456789012345678901234567890"},
			{"10 minus 8", 8}, {"pages 10-20", 20}, {"10–20", 20}, {"on 2024-01-15", 15}, {"on 1/15/2024", 2024}, {"5%-10%", 10}, {"12 - 8", 8}, {"1,2500", 2500}, {"100 200 300", 300},
			{"1e999999999", 1}, {"9^999999999", 9}, {strings.Repeat("9", 100_000), 9}, {"1000000000000.5", "1000000000000.6"},
		},
		"unextracted": {{"I cannot tell.", 5}, {"H2O", 2}, {`0.\overline{3}`, 3}, {"COVID-19", 19}, {"1,2,3", 3}, {"5, 250", 250}},
		"ungraded":    {{"5", nil}, {"5", ""}, {"5", "five"}, {"5", "4 or 5"}, {"5", true}, {"5", []any{}}, {"5", []any{4, "five"}}, {"none", "five"}},
		"invalid":     {{"", 0}, {" \n", 0}},
	}.checkOutcomes(t, NewNumberGrader(target, Tolerance{}))
	examplesByOutcome{"right": {{"3.1", 3}, {"2.9", 3}}, "wrong": {{"3.11", 3}}}.checkOutcomes(t, NewNumberGrader(target, Tolerance{AbsoluteError: 0.1}))
	examplesByOutcome{"right": {{"-101", -100}}, "wrong": {{"102", 100}, {"0.001", 0}}}.checkOutcomes(t, NewNumberGrader(target, Tolerance{RelativeError: 0.01}))
}

func TestNumber_ParsesLibraryFormattedNumbers(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		cents := rapid.Int64Range(-1e13, 1e13).Draw(t, "cents")
		locale := rapid.SampledFrom([]string{"en", "en-IN", "de-CH"}).Draw(t, "locale")
		frame := rapid.SampledFrom([]string{"%s", "From 3-4 it is %s.", "**%s** apples", `\boxed{%s}`, "x=%s\n", "($%s)"}).Draw(t, "frame")
		text := fmt.Sprintf(frame, message.NewPrinter(language.MustParse(locale)).Sprintf("%.2f", float64(cents)/100))
		if got := extractNumber(newOutputRow(text)).number.toRational(); got == nil || got.Cmp(big.NewRat(cents, 100)) != 0 {
			t.Fatalf("extractNumber(%q): got %v, expected %d/100", text, got, cents)
		}
	})
}

func TestNumber_FastPathAgreesWithExtraction(outer *testing.T) {
	pieces := []string{"1", "0", "25", "250", " ", ".", ",", "-", "\n", "If ", "would ", "wait, ", "\nQ: ", "= ", `\boxed{7}`, "<think>", "</think>", "The answer is ", ". So the answer is ", "\nAnswer: ", "\n#### "}
	rapid.Check(outer, func(t *rapid.T) {
		prefix := strings.Join(rapid.SliceOfN(rapid.SampledFrom(pieces), 0, 4).Draw(t, "prefix"), "")
		output := prefix + rapid.SampledFrom(pieces).Draw(t, "marker") + rapid.SampledFrom([]string{"1", "25", "25.", "010"}).Draw(t, "answer")
		fast, general := NewNumberGrader(target, Tolerance{}), NewNumberGrader(target, Tolerance{})
		general.fastPath = nil
		row := newDict("output", output, "target", rapid.SampledFrom([]any{"1", 25, "010", "0", "10 "}).Draw(t, "target"))
		if actual, expected := gradeRows(outer, fast, row), gradeRows(outer, general, row); !reflect.DeepEqual(actual, expected) {
			t.Fatalf("fast path: got %v, expected %v", actual, expected)
		}
	})
}

func TestChoice_ComparesExtractedLetter(t *testing.T) {
	var right []gradingExample
	for _, output := range []string{
		"ANSWER: **C**", "ANSWER: $C$", "answer: (c)", "**Answer:** C", "**Answer**: C.", "Answer:\nC", "ANSWER: c", `{"answer": "C"}`, "<answer>C</answer>",
		"So the answer is (C).", "The correct answer is: C) Paris", "The answer is option C", `\boxed{\text{C}}`, `Answer: \( C \)`, "ANSWER: C because A is wrong",
		"ANSWER: A\nOn reflection, ANSWER: C", "ANSWER: C. This answer is a safe one.", "Answer: C, I think", "Answer: C, a city", "C", "(c)", "**C**.", "C) Paris", "Let me see.\n\nC",
		"ANSWER: <b>C</b>", "<answer><p>C</p></answer>", "ANSWER：（Ｃ）", "ANSWER:\u00a0C", "Answer - C", "ANSWER:\n- C", `ANSWER: \textit{C}`, "答案：C", "ANSWER: (C) D",
		"### Answer\n\n**C) Paris**\n\nIt is the capital.", "The answer must be C.", "The answer is therefore C", "Answer: I think it is C", "ANSWER: C, A is wrong",
		"ANSWER: C\n\nWhy this answer: it fits", "The correct option is (C).", "I choose C", "A is wrong. Option C is correct.", "C is the correct answer.",
		"C\n\nIt is the capital.", "A: (C)", "<think>ANSWER: B</think>C",
	} {
		right = append(right, gradingExample{output, "C"})
	}
	examplesByOutcome{
		"right": append(right, gradingExample{"ANSWER: C", "(C)"}, gradingExample{"ANSWER: A because it is", "a"}, gradingExample{"Answer: I", "I"}, gradingExample{"The answer is A and here is why", "A"}, gradingExample{"ANSWER: B", []any{"A", "B"}}),
		"wrong": {{"ANSWER: B", "C"}, {"C is tempting. ANSWER: D", "C"}},
		"unextracted": {
			{"ANSWER: Cannot tell", "C"}, {"ANSWER: C\nNo. ANSWER: none", "C"}, {"ANSWER: C or D", "C"}, {"ANSWER: (C), (D)", "C"}, {"ANSWER: C/D", "C"}, {"ANSWER: C++", "C"},
			{"ANSWER: A good question", "A"}, {"The answer is a mystery", "A"}, {"Answer: I don't know", "I"}, {"Answer: I'm unsure", "I"}, {"ANSWER: N/A", "N"},
			{"A) one\nB) two", "A"}, {"A cat.", "A"}, {"Answer: Céline", "C"}, {"Answer: B-cells", "B"}, {"A. Lincoln wrote it, or so\nB. Franklin says", "A"},
			{"ANSWER: C D", "C"}, {"ANSWER: (C) (D)", "C"}, {"ANSWER: C; D", "C"}, {"ANSWER: C (or D)", "C"}, {"ANSWER: C or maybe B", "C"}, {"ANSWER: H or I", "H"},
			{"ANSWER:\nA. one\nB. two", "A"}, {"ANSWER: C is wrong", "C"}, {"ANSWER: c = 5", "C"}, {"answer: b vitamins", "B"}, {"A: I don't know", "A"}, {"A\nB\nC", "C"},
			{"ANSWER: <b>42</b>", "B"}, {"Neither A nor C is correct.", "C"}, {"A is correct. C is correct.", "C"},
		},
		"ungraded": {{"ANSWER: C", nil}, {"ANSWER: C", 2}, {"ANSWER: C", "Paris"}},
	}.checkOutcomes(t, NewChoiceGrader(target))
}

func TestExact_ComparesTrimmedOutput(t *testing.T) {
	examplesByOutcome{
		"right":    {{" yes\n", "yes"}, {"5.0", 5}, {"2.50", 2.5}, {"True", true}, {"cafe\u0301", "café"}, {"b", []any{"a", "b"}}},
		"wrong":    {{"Yes", "yes"}, {"yes.", "yes"}, {"7", "007"}, {"It is 5", 5}, {"5%", 5}, {"None", "null"}},
		"ungraded": {{"None", nil}, {"x", " "}, {"x", newDict("a", 1)}},
	}.checkOutcomes(t, NewExactGrader(target, false))
	records, _ := table.FromRows([]table.Dict{newDict("output", "4", "answer", "4")})
	if _, err := GradeRecords(t.Context(), records, NewExactGrader(Target{Value: "answer"}, false), nil); err == nil || !strings.Contains(err.Error(), `target = "answer"`) {
		t.Errorf("got %v for a column's name as the value, expected the hint", err)
	}
	examplesByOutcome{"right": {{"ÉTÉ", "no use"}}}.checkOutcomes(t, NewExactGrader(Target{Value: "été"}, true))
}

func TestContains_MatchesWholeWordsAndNumbers(t *testing.T) {
	examplesByOutcome{
		"right": {
			{"In Paris.", "Paris"}, {"I know: no", "no"}, {"17 or so, not 3", 17}, {"$1,250", "1250"}, {"首都是北京市", "北京"}, {"agent 007", "007"}, {"f(x)+1", "(x)"},
			{"1250", "1,250"}, {"0.0000001", 1e-7}, {"It is $12.", "$12"}, {"3-5 kg", "5 kg"}, {"✔️yes", "yes"}, {"on 2024-01-15.", "2024-01-15"},
		},
		"wrong": {
			{"I know", "no"}, {"It is 317", "17"}, {"8", -8}, {"-8", 8}, {"12.5", 2.5}, {"17.5", 17}, {"paris", "Paris"}, {"naïve", "na"}, {"कमला", "कमल"},
			{"$12.50", "$12"}, {"12.5%", "5%"}, {"-5%", "5%"}, {"2.5 kg", "5 kg"}, {"1,250,000", "1,250"}, {"0.5", "0"}, {"-12345678901234567", int64(12345678901234567)},
		},
		"ungraded": {{"anything", ""}},
	}.checkOutcomes(t, NewContainsGrader(target, false, true))
	examplesByOutcome{"right": {{"I KNOW", "no"}, {"317", 17}}}.checkOutcomes(t, NewContainsGrader(target, true, false))
}

func TestRegex_ComparesCapturedGroup(t *testing.T) {
	compile := func(source string) *pattern.Pattern {
		p, err := pattern.CompilePython(source, 0, pattern.AnchorNone)
		if err != nil {
			t.Fatal(err)
		}
		return p
	}
	answer := compile(`is (\w+)|=(\d+)`)
	examplesByOutcome{"right": {{"é is a, is b", "b"}, {"x=07", 7}}, "wrong": {{"is b, is a", "b"}}, "unextracted": {{"b", "b"}}, "ungraded": {{"is b", nil}}}.checkOutcomes(t, NewRegexGrader(answer, target, false, false))
	examplesByOutcome{"right": {{"is b, is a", "b"}}}.checkOutcomes(t, NewRegexGrader(answer, target, false, true))
	examplesByOutcome{"right": {{"is b", nil}}, "wrong": {{"b", nil}}}.checkOutcomes(t, NewRegexGrader(answer, Target{}, false, false))
	examplesByOutcome{"ungraded": {{strings.Repeat("a", 80) + "!", nil}}}.checkOutcomes(t, NewRegexGrader(compile(`^(?:a|aa)+$`), target, false, false))
}

func TestJSON_ComparesDecodedValues(t *testing.T) {
	examplesByOutcome{
		"right": {
			{`{"b": [1.0, null], "a": "x"}`, `{"a":"x","b":[1,null]}`}, {"Here:\n```json\n{\"a\": 1}\n```", newDict("a", 1, "b", nil)},
			{`[1, 2]`, []any{1, 2}}, {`"yes"`, "yes"}, {`1e2`, 100}, {"```js\n[1]\n```", "[1]"}, {"It is ```json[1]```", "[1]"}, {"```\n[\"```\"]\n```", []any{"```"}},
		},
		"wrong":       {{`{"a": "1"}`, newDict("a", 1)}, {`{"a": 1, "b": 2}`, newDict("a", 1)}, {`[2, 1]`, "[1, 2]"}, {`1`, true}, {`9007199254740992`, int64(9007199254740993)}},
		"unextracted": {{`{"a": 1`, "{}"}, {`{} {}`, "{}"}, {`{'a': 1}`, "{}"}, {strings.Repeat("[", 100_000), "[]"}},
		"ungraded":    {{`null`, nil}},
	}.checkOutcomes(t, NewJSONGrader(target, "", nil))
	examplesByOutcome{"right": {{`{"a": [{"b": "x"}]}`, "x"}}, "unextracted": {{`{"a": []}`, "x"}}}.checkOutcomes(t, NewJSONGrader(target, "a.0.b", nil))
	examplesByOutcome{"right": {{`{"a": null}`, nil}}, "wrong": {{`{"b": 1}`, nil}, {`3`, nil}}}.checkOutcomes(t, NewJSONGrader(Target{}, "", []string{"a"}))
}

func FuzzExtraction(f *testing.F) {
	for _, seed := range []string{`-\frac{1{,}250}{3} × 10^{-2}%`, "ANSWER: **(c)** or d", "2½ 1e5", `{"pass": true}`, "VERDICT: PASS"} {
		f.Add(seed, "5")
	}
	f.Fuzz(func(t *testing.T, output, other string) {
		extractNumber(newOutputRow(output))
		if letter := extractChoice(newOutputRow(output)).text; len(letter) > 1 {
			t.Fatalf("choice in %q: got %q, expected at most one letter", output, letter)
		}
		if expected, ok := parseTargetNumber([]byte(other)); ok && !expected.isEqualTo(expected, Tolerance{}) {
			t.Fatalf("isEqualTo of %q with itself: got false, expected true", other)
		}
	})
}
