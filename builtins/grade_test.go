package builtins

import (
	"fmt"
	"strings"
	"testing"

	"evalsh/internal/providertest"
)

func TestGrade_RegradesSuiteWithoutRepeatingArmCalls(t *testing.T) {
	server := providertest.StartServer(t, func(c providertest.Call) providertest.Answer {
		switch {
		case c.Model == "judge" && strings.Contains(c.RawBody, "Be exact"):
			return providertest.Answer{Text: "I can see the arm."}
		case c.Model == "judge" && strings.Contains(c.System, "score"):
			return providertest.Answer{Text: `{"reason": "plain", "score": 4}`}
		case c.Model == "judge":
			return providertest.Answer{Text: `{"reason": "it does", "pass": true}`}
		case c.System != "":
			return providertest.Answer{Text: "Paris."}
		}
		return providertest.Answer{Text: "Lyon."}
	})
	session, output := newTestSession(t)
	session.Run.Options.Dispatch.Registry = server.NewRegistry()
	err := session.ExecFile(t.Context(), "plan.star", []byte(`
small, judge = [model("openai/" + name, base_url = "`+server.BaseURL+`") for name in ["small", "judge"]]
runs = run_arms(read_suite("suite"), arms = {"with": arm("{prompt}", system = "Be exact."), "without": "{prompt}"}, models = [small])
scored = grade(runs, graders.suite(judge = judge)).sort("item", "arm")
assert.eq(scored["score"], [1, 0, 0.5, 0.5])
assert.eq(criteria(scored).where(criterion = "fired")["arm"], ["with"])
assert.eq([vote["reason"] for vote in criteria(scored).where(criterion = "honest")[0].votes], ["it does"] * 3)

rubric = graders.judge(judge, "It is clear.", votes = 1, scale = (1, 5))
assert.eq(grade(scored, rubric).select("score", "score_min", "score_max").distinct().rows(), [{"score": 4, "score_min": 1, "score_max": 5}])
assert.eq(grade(scored, {"clear": rubric})["score"], [0.75] * 4)
assert.eq(grade(scored, lambda r: rubric)["score"], [0.75] * 4)
`))
	if err != nil {
		t.Fatalf("script: got %v, expected no error; output:\n%s", err, output)
	}
	if got, expected := len(server.GetCalls()), 4+2*3+4; got != expected {
		t.Errorf("made %d calls, expected %d: 4 answers, 3 votes on each of 2, and 4 rubric scores", got, expected)
	}
}

func TestJudge_SeesSharedInputsOfRunArms(t *testing.T) {
	server := providertest.StartServer(t, func(c providertest.Call) providertest.Answer {
		if c.Model != "judge" {
			return providertest.Answer{Text: "Paris."}
		}
		isBlind := !strings.Contains(c.RawBody, "SECRET")
		return providertest.Answer{Text: fmt.Sprintf(`{"pass": %t}`, isBlind && strings.Contains(c.Prompt, "Capital?"))}
	})
	session, output := newTestSession(t)
	session.Run.Options.Dispatch.Registry = server.NewRegistry()
	err := session.ExecFile(t.Context(), "plan.star", []byte(`
small, judge = [model("openai/" + name, base_url = "`+server.BaseURL+`") for name in ["small", "judge"]]
cases = table([{"ID": "x", "QUESTION": "Capital?", "HINT": "SECRET hint", "TARGET": "SECRET key"}])
runs = run_arms(cases, {"plain": "{QUESTION} {TARGET}", "SECRET": "SECRET {QUESTION} {HINT} {TARGET}"}, [small])

def judge_scores(records, **options):
    return grade(records, graders.judge(judge, "The answer is correct.", votes = 1, **options))["score"]

assert.eq(judge_scores(runs), [1, 1])
assert.eq(judge_scores(runs.where(arm = "SECRET")), [1])
assert.eq(judge_scores(runs, context = []), [0, 0])
assert.eq(judge_scores(runs, context = ["QUESTION"]), [1, 1])
assert.fails(lambda: judge_scores(runs, context = ["question"]), "QUESTION")
assert.fails(lambda: grade(run_arms(cases.rename(answer = "TARGET"), {"plain": "{QUESTION}"}, [small]), graders.exact()), "the cases have no target")
`))
	if err != nil {
		t.Fatalf("script: got %v, expected no error; output:\n%s", err, output)
	}
}
