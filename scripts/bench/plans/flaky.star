runs = run_arms(
    read(param("tasks", "", path = True)),
    arms = {"control": "{question}", "treatment": "Briefly: {question}"},
    models = [model("openai/mock", base_url = param("url", ""))],
)
print(json.encode(stats.paired(grade(runs, graders.number())).rows()))
