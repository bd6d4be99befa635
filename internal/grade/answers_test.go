package grade

import (
	"fmt"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"evalsh/internal/table"
)

// extractionCase is an output with its expected extraction, which is empty if the output has no unique answer.
type extractionCase struct{ question, output, expected string }

func checkExtractions(t *testing.T, grader *Grader, placeholder string, casesByKind map[string][]extractionCase) {
	for kind, cases := range casesByKind {
		t.Run(kind, func(t *testing.T) {
			for _, c := range cases {
				row := newDict("question", c.question, "output", c.output, "target", c.expected)
				column, expected := "score", any(1.0)
				if c.expected == "" {
					row[2].Value, column, expected = placeholder, "unextracted", true
				}
				if row = gradeRows(t, grader, row)[0]; getCell(row, column) != expected {
					t.Errorf("answer of %q: got %v (%v), expected %q", c.output, getCell(row, "extracted"), getCell(row, "reason"), c.expected)
				}
			}
		})
	}
}

func TestNumber_ExtractsStatedAnswer(t *testing.T) {
	const tickets = "A ticket costs 9 dollars. What do 4 tickets cost?"
	checkExtractions(t, NewNumberGrader(target, Tolerance{}), "1", map[string][]extractionCase{
		"marked": {
			{"", "**Answer:** Tina makes **$990** working 10 hours a day.", "990"},
			{"", "The answer is 18.\n\nQ: Tom has 3 apples and buys 4. How many?\nA: The answer is 7.", "18"},
			{"", "Answer: 18 - I hope that helps", "18"},
			{"", "\\boxed{125\\textnormal{ miles}}", "125"},
			{"", `So she pays $\boxed{36}$ dollars for the 4 tickets.`, "36"},
			{"", "Answer: 36\nConfidence: 90%", "36"},
			{"", "<answer>36</answer> I checked 2 times", "36"},
			{"", "<final_answer>\n36\n</final_answer> I checked 2 times", "36"},
			{"", "#### 18\nSee [1]", "18"},
			{"", "#### 1. Multiply\n4 * 9 = 36\n#### Step 2\nShe pays 36 dollars.", "36"},
			{"", `{"answer": 36, "confidence": 0.9}`, "36"},
			{"", "**Final Answer:** $36 for 4 tickets", "36"},
			{"", "**Answer: 36 dollars** (4 × 9 = 36)\n\nThat leaves 14.", "36"},
			{"", "### Final Answer\n\n36\n\nIt took 2 steps.", "36"},
			{"", "The answer is 36 because 4 × 9 = 36, and 50 - 36 = 14.", "36"},
			{"", "Answer: 16 - 3 - 4 = 9 eggs. 9 * 2 = 18 dollars.", "18"},
			{"", "Answer: She has 16 eggs. She sells 9. She makes 18 dollars.", "18"},
			{"", "Answer: 3 + 4 = 7\nConfidence: 90%", "7"},
			{"", "The answer is:\n\\[\n\\boxed{x = 12 \\text{ cm}^2}\n\\]", "12"},
			{"", `\boxed{36}. Remember to put it in \boxed{}.`, "36"},
			{"", "The answer is 36. A common wrong answer is 13.", "36"},
			{"", "Antwort: 36. Das sind 4 Karten.", "36"},
			{"", "La respuesta es 36. Son 4 entradas.", "36"},
			{"", "Ответ: 36. Это 4 билета.", "36"},
			{"", "答案是36。一共4张票。", "36"},
			{"", "答えは36です。4枚です。", "36"},
			{tickets, "Final answer: 4 tickets cost 36 dollars.", "36"},
			{tickets, "Answer: 4 tickets cost 36 dollars.", "36"},
		},
		"corrected or hypothetical": {
			{"", "Each day she makes 144 + 54 = 198.\nIf she works for 5 days, she would make $990.", "990"},
			{"What would she make in 5 days?", "A day pays 198. If she works 5 days, she would make $990.", "990"},
			{"", "The answer is 18. Wait, let me check. 16 - 7 is 9. Yes, correct.", "18"},
			{"", "The answer is 41. Wait, I dropped 1 egg. It is 42.", "42"},
			{"", "The answer is 41, no wait, 42.", "42"},
			{"", "Answer: 41\nSorry, the answer should be 42.", "42"},
			{"", "Answer: 36\n\nIf she bought 5, the answer would be 45.", "36"},
			{"", "She pays 36 dollars. If she bought 5, she would pay 45.", "36"},
			{"", "If we add 3 and 4, the answer is 7.", "7"},
			{"", "It is 42, not 41.", "42"},
		},
		"closing statement": {
			{"", "4! = 24", "24"},
			{"", "Janet verdient 18 Dollar, wenn sie 9 Eier verkauft.", "18"},
			{"", "She makes 9 * 2 = $<<9*2=18>>18 a day.\nA: 18", "18"},
			{"", "She sells 9 eggs and makes $18.", "18"},
			{"", "She makes $18 by selling 9 eggs.", "18"},
			{"", "She makes **$18** a day.\n\n- Eggs laid: 16\n- Eggs sold: 9", "18"},
			{"", "她卖9个蛋，所以赚18美元。", "18"},
			{"", "A * B = -2 * 4 = (-2) * 4 = -8.", "-8"},
			{"", "So x = 5. Check: 2 * 5 + 3 = 13.", "5"},
			{"", "She sells 9 eggs. This is because 16 - 7 = 9. She makes 18 dollars.", "18"},
			{"A mother is 3 times as old as her son, who is 11. How old will she be in 2 years?", "the mother will be 35 years old in 2 years", "35"},
			{"A bottle holds 3 litres. How many bottles hold 9 litres?", "3 bottles are needed to hold 9 litres", "3"},
			{"", "3 bottles are needed to hold 9 litres", "3"},
			{"", "the mother will be 35 years old in 2 years", "35"},
			{tickets, "She pays $36. That covers all 4 tickets.", "36"},
			{tickets, "Sie zahlt 36 Dollar, um 4 Karten zu kaufen.", "36"},
			{tickets, "她花了36美元买4张票。", "36"},
			{tickets, "She pays **$36**.\n\nHere's why:\n- 50 - 36 = 14 remain.", "36"},
			{"", "36\n\nExplanation: of 50 dollars, 14 remain.", "36"},
			{"", "She pays 36 dollars. Let me know if you need 1 more example!", "36"},
			{"", "She pays 36 dollars [2].", "36"},
			{"", "She has 14 left (4 × 9 = 36 were spent).", "14"},
			{"", "She has 5 red and 3 blue, so she has 8.", "8"},
			{"", "She buys 5 red and 3 blue, for a total of 8 beads.", "8"},
			{"", "The value of y is 7 when x = 3.", "7"},
			{"", "The probability is 1/2 or 0.5.", "0.5"},
			{"", "In 2020, 45 people came.", "45"},
			{"How many minutes are 7200 seconds?", "That takes 120 minutes, or 2 hours.", "120"},
			{"What is the cost in millions, after 3 years?", "It costs 2 million.", "2"},
		},
		"notation": {
			{"", "It is $\\frac{1}{3} \\approx 0.333$.", "1/3"},
			{"", "It is $\\frac{1}{3} \\approx 0.333$.", "0.333"},
			{"", "18m/s", "18"},
			{"", `21,\! 300,\! 400`, "21300400"},
			{"", `\frac{\text{3}}{4}`, "0.75"},
			{"", "Step 1: add. The answer is twelve.", "12"},
			{"", "Twenty-one", "21"},
			{"", "There are two hundred and five apples.", "205"},
			{"", "１８", "18"}, {"", "١٨", "18"}, {"", "উত্তর হল ১৮।", "18"}, {"", "๑๘", "18"}, {"", "१८", "18"},
			{"", "Il reste 2,5 litres", "2.5"}, {"", `\boxed{2{,}5}`, "2.5"}, {"", "0,125", "0.125"},
			{"", "57 500", "57500"}, {"", "1.250.000", "1250000"}, {"", "1.250,50 €", "1250.5"},
			{"", "Der Gewinn beträgt 70.000 $.", "70000"}, {"", "The mass is 70.125 kg.", "70.125"},
			{"", "利润是7万美元。", "70000"},
		},
		"ambiguous": {
			{"", "The answer is less than 18.", ""},
			{"", "It is 41, or it could be 42.", ""},
			{"", "x = 3 and y = 5", ""},
			{"", "Either 41 or 42", ""}, {"", "The answer is 41 or 42.", ""}, {"", "It is 41 apples or 42 apples.", ""},
			{"", `\boxed{41} or \boxed{42}`, ""}, {"", `\boxed{41 \text{ or } 42}`, ""}, {"", "x = 3 or x = 5", ""},
			{"", "It is between 41 and 42.", ""}, {"", "Answer: 41, 42", ""}, {"", "(3, 5)", ""},
			{"", "Maybe 42. I cannot tell.", ""}, {"", "The answer is not 42.", ""}, {"", "I cannot say which one.", ""},
			{"", "Perhaps 42. <answer>none</answer>", ""}, {"", "Step 1: think.", ""},
		},
	})
}

func TestNumber_NeverPassesPartOfExpression(t *testing.T) {
	expressions := []string{
		"x+%d", "x - %d", "%d - x", "%d + x", "%di", "%dx", "%dk", `\log %d`, "ln(%d)", `\log_2 %d`, `\sin %d`, "f(%d)", "(300, %d)", "(%d, 300)", "(x, %d)",
		`(%d,\infty)`, "12:%d", "%d:45", `\sqrt{%d}`, `\sqrt[3]{%d}`, `%d\pi`, `%d\sqrt{300}`, "x^{%d}", "x^2 + %d", "x > %d", `x \le %d`, `300 \pm %d`,
		"300 × %d", "300,%d", `\frac{x}{%d}`, `\binom{300}{%d}`, "%d(x+y)", "%d_7", "%d million", "300-%d", "1.2.%d", `%d + \pi`,
		`\pm %d`, `%d\alpha`, "%dab", "%dm + n", "|x| + %d", "%d hours and 30 minutes",
	}
	frames := []string{"%s", `\boxed{%s}`, "The answer is %s.", "So we get $%s$.", "Answer: **%s**"}
	for _, expression := range expressions {
		for _, frame := range frames {
			output := fmt.Sprintf(frame, fmt.Sprintf(expression, 25))
			if outcome, _ := gradeExample(t, NewNumberGrader(target, Tolerance{}), gradingExample{output, 25}); outcome == "right" {
				t.Errorf("%q: got a pass for the target 25, expected none", output)
			}
		}
	}
}

func TestNumber_LeavesExpressionTargetUngraded(t *testing.T) {
	var examples []gradingExample
	for _, expression := range []string{"x^5 - x + 1", `(2,\infty)`, "4a-2", "4t", `7\pi`, "4:30", "(1, 2)", `\log 2`, "2i", "x > 2", `[2,5]`, "y = 2x"} {
		examples = append(examples, gradingExample{"1", expression})
	}
	examplesByOutcome{"ungraded": examples}.checkOutcomes(t, NewNumberGrader(target, Tolerance{}))
}

func TestNumber_IgnoresWorkingOfTruncatedOutput(t *testing.T) {
	var rows []table.Dict
	for _, output := range []string{"First, 6 * 7 = 42. Next, 42 - 2 = 40. Then 40 + 2 = 42", "The answer is 42. To see why, take 6", "It is 42. This follows from 6", "42"} {
		rows = append(rows, newDict("output", output, "target", 42, "stop_reason", "length"))
	}
	expectColumn(t, gradeRows(t, NewNumberGrader(target, Tolerance{}), rows...), "extracted", nil, "42", "42", "42")
}

func TestNumber_PrefersMarkedAnswerToAnyLaterNumber(outer *testing.T) {
	markers := []string{`\boxed{%d}`, "Answer: %d", "The answer is %d.", "<answer>%d</answer>", "#### %d"}
	comments := []string{"That took %d steps.", "Confidence: %d%%", "See [%d].", "The remainder is %d.", "%d", "If x doubled, the answer would be %d."}
	rapid.Check(outer, func(t *rapid.T) {
		answer := rapid.IntRange(-1e6, 1e6).Draw(t, "answer")
		output := fmt.Sprintf(rapid.SampledFrom(markers).Draw(t, "marker")+"\n"+rapid.SampledFrom(comments).Draw(t, "comment"), answer, rapid.IntRange(0, 99).Draw(t, "other"))
		if outcome, row := gradeExample(outer, NewNumberGrader(target, Tolerance{}), gradingExample{output, answer}); outcome != "right" {
			t.Fatalf("answer of %q: got %v, expected %d", output, getCell(row, "extracted"), answer)
		}
	})
}

func TestExtractAnswer_ReturnsConsistentResultForAnyText(outer *testing.T) {
	pieces := []string{
		"1", "25", "250", "0", " ", " ", "\n", ".", ". ", ",", "-", "$", "**", "(", ")", "[", "]", "{", "}", "=", "≈", ":", "/", "^", "%", "½", "１", "\xff", `\`,
		`\boxed{`, `\boxed `, `\text{`, `\frac`, "<answer>", "</answer>", "#### ", "Answer:", "answer is ", "答", "\nQ:", "wait, ", "If ", "would ", "So ",
		"one", "hundred", "minus ", " million", " or ", "x", "B", "A) ", "option ", "Check:", " hours ", " minutes",
	}
	rapid.Check(outer, func(t *rapid.T) {
		output := strings.Join(rapid.SliceOfN(rapid.SampledFrom(pieces), 1, 20).Draw(t, "pieces"), "")
		if answer := extractNumber(newOutputRow(output)); answer.isAmbiguous && answer.text != "" {
			t.Fatalf("number in %q: got %q, expected no text for an ambiguous answer", output, answer.text)
		}
		if letter := extractChoice(newOutputRow(output)).text; len(letter) > 1 {
			t.Fatalf("choice in %q: got %q, expected at most one letter", output, letter)
		}
	})
}

func TestChoice_ExtractsStatedAnswer(t *testing.T) {
	const metals = "Which metal is liquid?\nA) iron\nB) mercury\nC) tin"
	checkExtractions(t, NewChoiceGrader(target), "A", map[string][]extractionCase{
		"other languages": {
			{"", "Antwort: B", "B"}, {"", "我选择B", "B"}, {"", "答案是B选项。", "B"}, {"", "La réponse correcte est B.", "B"}, {"", "Réponse : B", "B"},
			{"", "La respuesta es la opción B.", "B"}, {"", "Ответ: B", "B"}, {"", "正解はBです。", "B"}, {"", "정답은 B입니다.", "B"}, {"", "故选B。", "B"},
		},
		"closing statement": {
			{"", "Mercury is not solid, which corresponds to option (B).", "B"},
			{"", "Mercury is liquid, making B the correct answer.", "B"},
			{"", "**B) mercury**\n\nA) iron is solid.", "B"},
			{"", "So the best description is:\n\nB) mercury", "B"},
			{"", "Mercury (B) is liquid.", "B"},
			{"", "B, because mercury melts.", "B"},
			{"", "Answer: Let's think.\nWater expands.\n\nD", "D"}, {"", "This is option D.", "D"}, {"", "Ice floats. So (D).", "D"},
			{"", "(A) is too small, so it must be (D).", "D"}, {"", "I would go with D.", "D"}, {"", "The best fit is **D. Ice**.", "D"},
			{"", "That matches option D. Let me know if you need more!", "D"}, {"", "It is (D) because (A) sinks.", "D"},
			{metals, "Mercury", "B"}, {metals, "The liquid metal is mercury.", "B"}, {metals, "Answer: mercury", "B"},
		},
		"corrected or hypothetical": {
			{"", "Answer: B\n\nIf the mass doubled, the answer would be C.", "B"},
			{"", "B\n\nThe answer would be C if the mass doubled.", "B"},
			{"", "Answer: B\n\nFor a solid, the answer would be C.", "B"},
			{"", "Answer: B\n\nWait, the mass doubles. The answer is C.", "C"},
			{"", "Answer: B\n\nWait, the mass doubles, so the answer would be C.", "C"},
			{"", "Answer: B\n\nActually, it is C.", "C"},
			{"", "If the mass doubles, the answer would be C.", "C"},
		},
		"ambiguous": {
			{"", "It is not option D.", ""}, {"", "It is option C or option D.", ""}, {"", "We can rule out (D).", ""}, {"", "Antwort: B oder C", ""},
			{"", "Option A is too small.", ""}, {"", `\boxed{B} or \boxed{C}`, ""},
			{metals, "It is not mercury.", ""}, {metals, "A) iron\nB) mercury\nC) tin", ""},
		},
	})
}

func TestGrade_RemovesReasoningForEveryGrader(t *testing.T) {
	for _, frame := range []string{"<think>%s</think>%s", "<thinking>%s</thinking>\n%s", "[THINK]%s[/THINK]%s", "%s</think>\n\n%s", "Thinking: %s\n\n%s"} {
		t.Run(frame, func(t *testing.T) {
			format := func(reasoning, answer string) string { return fmt.Sprintf(frame, reasoning, answer) }
			examplesByOutcome{"unextracted": {{format("maybe 42", "I cannot say."), 42}}, "right": {{format(`\boxed{41}`, "42"), 42}}}.checkOutcomes(t, NewNumberGrader(target, Tolerance{}))
			examplesByOutcome{"right": {{format("Answer: B", "C"), "C"}}}.checkOutcomes(t, NewChoiceGrader(target))
			examplesByOutcome{"right": {{format("easy", "Lima"), "Lima"}}}.checkOutcomes(t, NewExactGrader(target, false))
			examplesByOutcome{"right": {{format("easy", `"Lima"`), "Lima"}}}.checkOutcomes(t, NewJSONGrader(target, "", nil))
			examplesByOutcome{"wrong": {{format("Lima?", "Quito"), "Lima"}}}.checkOutcomes(t, NewContainsGrader(target, false, true))
		})
	}
	examplesByOutcome{"invalid": {{"<think>41, or 42", 42}, {"<think>The answer is 42", 42}, {"<think>42</think>", 42}}}.checkOutcomes(t, NewNumberGrader(target, Tolerance{}))
}

func TestJSON_ParsesAnyCodeFence(t *testing.T) {
	var examples []gradingExample
	for _, output := range []string{"````json\n[1]\n````", "~~~\n[1]\n~~~", "Here:\r\n~~~~json\r\n[1]\r\n~~~~\r\nDone.", "1. List:\n   ```json\n   [1]\n   ```", "It is ````[1]````"} {
		examples = append(examples, gradingExample{output, "[1]"})
	}
	examples = append(examples, gradingExample{"````\n[\n\"```\"]\n````", []any{"```"}})
	examplesByOutcome{"right": examples}.checkOutcomes(t, NewJSONGrader(target, "", nil))
}

func BenchmarkExtractNumber(b *testing.B) {
	working := strings.Repeat("First we add the carry to the total, so each step gives 12 + 30 = 42.\n", 4)
	for name, ending := range map[string]string{"marked": `So she pays $\boxed{36}$ for 4 tickets.`, "unmarked": "So she pays 36 dollars for 4 tickets."} {
		b.Run(name, func(b *testing.B) {
			row := newOutputRow(working + ending)
			for b.Loop() {
				extractNumber(row)
			}
		})
	}
}
