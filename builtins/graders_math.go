package builtins

import "evalsh/internal/grade"

func init() {
	declareBuiltin(builtin{
		Signature: `graders.match_math(value = None, target = "target", tolerance = 0, relative = 0)`,
		Help: "Returns a grader that extracts the final answer and compares it with the expected answer as mathematics.\n\n" +
			"- `tolerance`: the maximum absolute difference between constants.\n" +
			"- `relative`: the maximum difference as a fraction of the expected answer. An answer within either limit passes.\n" +
			targetHelp,
		Example: `answers = table([{"output": r"So $x = \boxed{\frac{1}{\sqrt{2}}}$.", "target": "sqrt(2)/2"}])
assert.eq(grade(answers, graders.match_math())[0].score, 1.0)`,
		Notes: "The grader parses fractions, radicals, expressions, equations, inequalities, tuples, sets, intervals, matrices, percentages " +
			"and units, in LaTeX or plain text. An answer that it cannot parse scores 0 and is marked `unextracted`. A target that it " +
			"cannot parse leaves the record ungraded.",
	}, func(_ *call, a toleranceArgs) (any, error) {
		tolerance, err := a.buildTolerance()
		if err != nil {
			return nil, err
		}
		return wrapGrader(grade.NewMathGrader(a.buildTarget(), tolerance))
	})
}
