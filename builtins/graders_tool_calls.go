package builtins

import "evalsh/internal/grade"

func init() {
	declareBuiltin(builtin{
		Signature: `graders.match_tool_calls(target = "target", ordered = False)`,
		Help: "Returns a grader that passes a record whose tool calls have exactly the expected names and arguments.\n\n" +
			"- `target`: the column of expected calls. A call is a dict of `name` and `arguments`, and a cell is one call, a list of calls, " +
			"or the JSON text of either. An empty list expects no call.\n" +
			"- `ordered`: whether the calls must be in the expected order.",
		Example: `agent = table([{
    "transcript": [{"role": "tool_call", "tool": "add", "content": '{"b": 2.0, "a": 1}'}],
    "target": [{"name": "add", "arguments": {"a": 1, "b": 2}}],
}])
assert.eq(grade(agent, graders.match_tool_calls())[0].score, 1.0)`,
		Notes: "Arguments are compared as JSON: the order of keys is ignored, `2` equals `2.0`, and `null` equals an omitted argument. A call " +
			"that failed counts as a call. Calls in the case's `messages`, and those of subagents, do not.",
	}, func(_ *call, a struct {
		Target  string
		Ordered bool
	}) (any, error) {
		return wrapGrader(grade.NewToolCallsGrader(grade.Target{Column: a.Target}, a.Ordered))
	})
}
