package grade

import "testing"

func TestNumber_ExtractsFromConversationalOutput(t *testing.T) {
	const (
		eggs    = "She has 16 eggs and uses 7. She sells the rest at $2 per egg. How much does she make?"
		glasses = "A glass costs $5, and every second one costs 60% of that. How much do 16 cost?"
		trip    = "A train takes 2 hours, then 1.5 hours, and waits 30 minutes. How many hours does the trip take?"
		class   = "Each of 12 classes has 25 students, and 20 are absent. How many students are present?"
		marbles = "Tom has 12 marbles, and Ann has 3 times as many. What percentage does Ann have?"
	)
	checkExtractions(t, NewNumberGrader(target, Tolerance{}), "1", map[string][]extractionCase{
		"marked": {
			{eggs, "<|begin_of_box|>18<|end_of_box|> for 9 eggs", "18"},
			{eggs, `\framebox{18} for 9 eggs`, "18"},
			{eggs, "The answer is 18.\n\nProblem: Tom has 5 apples and buys 2.\nSolution: 5+2=7. The answer is 7.", "18"},
			{eggs, "Answer: 16 eggs are laid. 7 are used. She makes 9 * 2 = $18.", "18"},
			{glasses, "**Answer:** He pays $64 in total.\n\nIf he bought 20, it'd be $80.", "64"},
			{glasses, "Final answer: He pays $64.\n\nAt full price they cost $80.", "64"},
		},
		"rejected marker": {
			{eggs, "One might think the answer is 32, but she uses 7 eggs. She makes $18.", "18"},
			{eggs, "At first I thought the answer is 26. She also bakes, so she makes 9 * 2 = $18.", "18"},
			{glasses, "The answer is 80. Hmm, that's not right. With the discount it is 64.", "64"},
			{eggs, "I can't determine whether it is 18 without more information.", ""},
		},
		"units": {
			{eggs, "She makes $18 a day selling 9 eggs.", "18"},
			{eggs, "Elle gagne 18 $ par jour en vendant 9 œufs.", "18"},
			{trip, "The trip takes 4 hours, or 240 minutes.", "4"},
			{trip, "The trip takes 4 hours (240 minutes).", "4"},
			{trip, "It takes 4 and a half hours.", "4.5"},
			{"", "The bill is $<<412>>412.", "412"},
			{"", `The profit is $\boxed{-$2,500}$.`, "-2500"},
			{"", "He made $70k.", "70000"},
			{marbles, "Ann has 36 marbles, which is 75% of the total.", "75"},
			{marbles, "Ann has 36 of the 48 marbles, or 75%.", "75"},
			{glasses, "40+24=64. Subtracting the coupon, he pays $60.", "60"},
		},
		"part and whole": {
			{"He bakes 78 items. How many items are left?", "He sold 51 items and has 27 left.", "27"},
			{"A pen costs $2 each. What is the largest number of pens?", "She has $29 left, enough for 14 pens.", "14"},
			{class, "Out of 300 students, 280 are present.", "280"},
			{class, "280 of the 300 students are present.", "280"},
			{class, "There are 300 students, but only 280 are present.", "280"},
			{glasses, "He pays $64 in total: $40 for the first half and $24 for the second.", "64"},
		},
		"opening": {
			{glasses, "He pays $64.\n\nHere's the step-by-step solution:\n\n1. Full: 8 × $5 = $40\n2. Reduced: 8 × $3 = $24", "64"},
			{glasses, "Let's price 8 pairs.\n\nStep-by-step:\n5 + 3 = 8\n8 × 8 = 64 dollars", "64"},
			{"", "Books cost $21.\n\nStep-by-step:\n50 - 21 = 29\nShe has 29 dollars.", "29"},
			{"", "Question: pens?\nAnswer: The books cost $21.\n\nShe has $29 left.\n\nShe can buy 14 pens.", "14"},
			{eggs, `{"result": 18, "confidence": 0.9}`, "18"},
		},
		"reasoning": {{eggs, "<|channel>thought\nthe answer is 32<channel|>She makes $18.", "18"}},
	})
}

func TestChoice_ExtractsFromConversationalOutput(t *testing.T) {
	const gases = "Which gas is most abundant in air?\nA. Oxygen\nB. Nitrogen\nC. Argon"
	cases := func(expected string, outputs ...string) (result []extractionCase) {
		for _, output := range outputs {
			result = append(result, extractionCase{gases, output, expected})
		}
		return result
	}
	checkExtractions(t, NewChoiceGrader(target), "A", map[string][]extractionCase{
		"decorated": cases("B", "Answer: ✅ B", "```\nB\n```", "B<|im_end|>", "B</s>", "<|begin_of_box|>B<|end_of_box|>", "b) Nitrogen"),
		"marked": cases("B", "The answer is not A but B.", "The answer to this multiple-choice question is B. Oxygen is second.",
			"A resposta correta é a letra B.", "Jawaban yang benar adalah B.", "Đáp án đúng là B."),
		"opening": cases("B", "The most abundant gas is **B) Nitrogen**.\n\n- **A) Oxygen** makes up 21%.\n- **C) Argon** makes up 1%.",
			"The most abundant gas is:\n\nB. Nitrogen\n\nIt makes up 78%.", "Option B: Nitrogen. It makes up 78%.",
			"The most abundant gas is nitrogen. It makes up 78%.", "It is **nitrogen (B)**. That makes up 78%."),
		"closing": cases("B", "It makes up 78%.\n\n**B. Nitrogen**", "(A) 21%\n(B) 78%\n(C) 1%\n\nThe largest share:\n\n(B) Nitrogen",
			"A. Oxygen - incorrect\nB. Nitrogen - correct\nC. Argon - incorrect", "Both A and C are wrong, leaving B.",
			"It is nitrogen (option B), followed by oxygen (option A).", "I'd say B.", "So we pick B."),
		"undecided": cases("", "Option A: too rare.\nOption C: a noble gas.", "One possibility is (A). Another is (C). I cannot decide.",
			"Oxygen (A) feeds fires. Air is mostly inert.", "Let's go through them.\n\nA) Oxygen feeds fires.", `It is \boxed{(A) \text{Oxygen}} and \boxed{(C) \text{Argon}}.`, "Some name option A. That is incorrect.", "If it were option A, fires would spread. Air is mixed."),
	})
}
