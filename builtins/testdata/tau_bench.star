# Run by tools_test.go, which defines EPISODES and STEP, and plays both the assistant and the user.

def convert_trajectory(trajectory):
    messages = []
    for m in trajectory[1:]:
        if m["role"] == "tool":
            messages.append(("tool_result", m["name"], m["content"]))
        elif m["content"]:
            messages.append((m["role"], None, m["content"]))
        for call in m.get("tool_calls") or []:
            messages.append(("tool_call", call["function"]["name"], json.decode(call["function"]["arguments"])))
    return messages

def convert_transcript(transcript):
    return [(m["role"], m["tool"], json.decode(m["content"]) if m["role"] == "tool_call" else m["content"]) for m in transcript[1:]]

def pop_result(state, **arguments):
    return state.pop(0)

cases = table([
    {"id": i, "policy": e["traj"][0]["content"], "results": [m["content"] for m in e["traj"] if m["role"] == "tool"]}
    for i, e in enumerate(EPISODES)
    if i % STEP == 0
])
names = set([m["name"] for e in EPISODES for m in e["traj"] if m["role"] == "tool"])
tools = [
    define_tool(pop_result, "", {"type": "object", "properties": {}}, name = name, final = name == "transfer_to_human_agents")
    for name in names
]
free = {"input": 0, "output": 0}
user = simulate_user(model("openai/user", price = free), "#{id}", max_turns = 100)
agent = arm(system = "{policy}#{id}", tools = tools, state = "results", user = user, max_steps = 30)
runs = run_arms(cases, {"agent": agent}, [model("openai/assistant", price = free)])
for r in runs:
    assert.eq(convert_transcript(r.transcript), convert_trajectory(EPISODES[r.id]["traj"]))
    assert.eq((r.status, r.state), ("valid", []))
print(len(runs), "transcripts are equal;", len([r for r in runs if r.stop_reason == "max_steps"]), "reached max_steps")
