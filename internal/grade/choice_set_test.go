package grade

import "testing"

func TestChoice_RequiresAllLettersOfTarget(t *testing.T) {
	for _, test := range []struct {
		target, output   string
		score, extracted any
	}{
		{"AC", "Answer: A, C", 1.0, "AC"},
		{"A, C", "The answer is **C** and **A**.", 1.0, "AC"},
		{"C and A", `\boxed{AC}`, 1.0, "AC"},
		{"A,C,D", "B fails.\nThe correct options are (A), (C), and (D).", 1.0, "ACD"},
		{"AC", "A and C are correct.", 1.0, "AC"},
		{"AC", "Answer: A, C\nB is too small.", 1.0, "AC"},
		{"AC", "Answer: A and C, I think.", 1.0, "AC"},
		{"AC", "Answer: A", 0.0, "A"},
		{"AC", "Answer: A, B, C", 0.0, "ABC"},
		{"AC", "Answer: A or C", 0.0, nil},
		{"AC", "Answer: A and C, or B", 0.0, nil},
		{"AC", "Answer: A, C is wrong", 0.0, "A"},
		{"A", "Answer: A, C", 0.0, nil},
		{"NO", "Answer: N, O", nil, nil},
	} {
		t.Run(test.target+" "+test.output, func(t *testing.T) {
			rows := gradeRows(t, NewChoiceGrader(Target{Column: "target"}), newDict("target", test.target, "output", test.output))
			expectColumn(t, rows, "score", test.score)
			expectColumn(t, rows, "extracted", test.extracted)
		})
	}
}
