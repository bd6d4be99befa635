# The builtins whose work grows with their input, a statement a line, on made-up agent runs.
# Each is timed alone. The comment names it; lines without one only prepare.
n, url = param("rows", 600), param("url", "")
words = ["cache", "größe", "retry", "索引", "flush", "quota", "latency"]
noise = lambda i, k: (i * 2654435761 + k * 40503) % 4294967291 // 7 % 1000
prose = lambda i: " ".join([words[noise(i, k) % 7] for k in range(3)]) * (3 + i % 9)
tool = lambda i: {"role": "assistant", "tool_calls": [{"id": "c", "function": {"name": ["Read", "Bash"][i % 2], "arguments": "{}"}}]}
made = [{"id": "q%d" % (i // 6), "topic": "t%d" % (i // 6 % 50), "side": ["control", "treatment"][i % 2], "repeat": i // 2 % 3, "model": "m", "prompt": "Task %d" % (i // 6), "text": "%s, so %d. ANSWER: %s" % (prose(i), noise(i, 1) % 3, "AB"[i % 5 % 2]), "target": "1", "letter": "A", "ms": noise(i, 2) / 7, "tags": words[:i % 3], "transcript": [tool(i), {"role": "tool", "tool_call_id": "c", "content": "ok"}]} for i in range(n)]
raw = table(made)  # table
raw.write(out("raw.parquet"))  # write Parquet
raw.write(out("raw.jsonl"))  # write JSONL
raw.write(out("raw.json"))  # write JSON
flat = raw.drop("tags", "transcript")  # drop
flat.write(out("raw.csv"))  # write CSV
flat.write(out("raw.csv.gz"))  # write CSV, gzipped
flat.write(out("raw.xlsx"))  # write xlsx
flat.write(out("raw.tex"))  # write LaTeX
flat.write(out("raw.md"))  # write Markdown
x = read(out("raw.parquet")).describe()  # read Parquet, describe
x = read(out("raw.jsonl"))  # read JSONL
x = read(out("raw.json"))  # read JSON
x = read(out("raw.csv"))  # read CSV
x = read(out("raw.csv.gz"))  # read CSV, gzipped
x = read(out("raw.xlsx"))  # read xlsx
text = read_text(out("raw.csv"))  # read_text
x = read_json(out("raw.json"))  # read_json
x = flat.rows()  # rows
x = [r.get("ms") for r in flat]  # a loop over rows
x = flat.where(lambda r: r.ms > 50)["id"]  # where
x = flat.derive(s = lambda r: r.ms / 1000)  # derive
x = concat([flat, flat]).select("id", "ms").rename(t = "ms").sort("t", "-id").head(5)["id"]  # concat, select, rename, sort, head
x = flat.sample(n // 2)["id"]  # sample
x = flat.distinct()["id"]  # distinct
per_item = flat.summarize(by = ["id"], q = ("ms", "quantile", 0.9), k = ("text", "n_distinct"))  # summarize
x = flat.summarize(by = ["id"], k = lambda group: len(group))  # summarize by a function
x = flat.join(per_item, on = "id")["q"]  # join
x = flat.pivot(["id", "repeat"], "side", "ms").unpivot(["control", "treatment"])["value"]  # pivot, unpivot
x = raw.explode("tags")["tags"]  # explode
runs = load_traces(out("raw.jsonl"), item = "id", arm = "side", output = "text")  # load_traces
x = messages(runs)  # messages
x = tool_calls(runs)  # tool_calls
scored = grade(runs, graders.number())  # graders.number
x = grade(runs, graders.match_math())  # graders.match_math
x = grade(runs, graders.exact())  # graders.exact
x = grade(runs, graders.contains("QUOTA", ignore_case = True))  # graders.contains
x = grade(runs, graders.regex(r"(?<=so )(\d+)"))  # graders.regex
x = grade(runs, graders.choice(target = "letter"))  # graders.choice
x = grade(runs, graders.json(target = None))  # graders.json
x = grade(runs, graders.tool_used("Bash"))  # graders.tool_used
x = grade(runs, graders.function(lambda r: len(r.output), scale = "unbounded"))  # graders.function
rubric = grade(runs, {"right": graders.criterion(graders.number(), weight = 2), "letter": graders.choice(target = "letter")})  # graders.criterion
x = criteria(rubric)["passed"]  # criteria
x = flips(scored)["control_output"]  # flips
x = [account(scored), parity(scored), spend(scored)]  # account, parity, spend
x = stats.mean(scored, by = ["arm"], cluster = "topic")  # stats.mean
effects = stats.paired(scored, by = ["topic"])  # stats.paired
x = stats.paired(scored, method = "bca")  # stats.paired, bca
x = stats.paired(scored, method = "permutation")  # stats.paired, permutation
x = stats.paired(scored, method = "anytime")  # stats.paired, anytime
x = stats.unpaired(scored)  # stats.unpaired
x = stats.unpaired(scored, method = "permutation")  # stats.unpaired, permutation
x = stats.stratified(scored)  # stats.stratified
x = stats.equivalence(scored, 0.1)  # stats.equivalence
x = check_regression(scored.where(arm = "treatment"), scored.where(arm = "treatment"), 0.1)  # check_regression
x = stats.adjust(stats.pairwise(scored, by = ["topic"]))  # stats.pairwise, stats.adjust
x = stats.fit_factorial(scored.where(lambda r: r.repeat < 2).rename(wording = "repeat"), ["arm", "wording"])  # stats.fit_factorial
x = stats.estimate_ratio(scored, "ms", compare = "arm")  # stats.estimate_ratio
x = stats.estimate_quantile(scored, 0.95, "ms", compare = "arm")  # stats.estimate_quantile
x = format_choices(flat, ["topic", "side"], "letter", shuffle = True)  # format_choices
x = flat.split(n // 10)[1]["id"]  # split
x = stats.kappa(scored.derive(other = rubric["score"]), "score", "other")  # stats.kappa
x = [f(scored, [1, 3], by = ["arm"]) for f in [stats.pass_at_k, stats.pass_hat_k]]  # stats.pass_at_k, stats.pass_hat_k
power = stats.power(scored, effect = 0.1, items = [50, 500, 5000])  # stats.power
power = stats.power(scored, effect = 0.1, items = [50, 500, 5000], looks = 10)  # stats.power, sequential
x = rehearse(stats.paired, {"items": n // 600 + 10, "repeats": 3})  # rehearse
plot.forest(effects).write(out("forest.png"))  # plot.forest
plot.paired(scored, value = "ms").write(out("paired.svg"))  # plot.paired
plot.histogram(scored, "ms").write(out("histogram.svg"))  # plot.histogram
plot.verdicts(effects.derive(verdict = "Stable", model = "m"), rows = "topic").write(out("grid.svg"))  # plot.verdicts
plot.power(power).write(out("power.svg"))  # plot.power
print(scored)  # print
show(scored[-1])  # show
publish("scored", scored)  # publish
x = [re.findall(r"so (\d+)", text), re.split(r",\s", text), re.sub(r"\d+", "N", text), re.search("absent", text)]  # re, on one long text
x = [re.search(r"so (?P<n>\d+)", t).group("n") for t in flat["text"]]  # re, on each row
x = sum([round(ms, 1) for ms in flat["ms"]])  # sum, round
x = [fmt("{:,.1f} ms", ms) for ms in flat["ms"]]  # fmt
assert.eq(flat, concat([flat.head(1), flat[1:]]))  # assert.eq
mock, few = model("openai/mock", base_url = url), flat.distinct("id").select("id", "prompt", "target").head(n // 60)
asked = run_arms(few, {"control": "{prompt}", "treatment": arm(steps = ["{prompt}", "Check {previous}"])}, mock, repeats = 3)  # run_arms, on a tenth as many
x = grade(asked, graders.judge(mock, "It is right."))  # graders.judge, likewise
pairs = judge_pairs(asked, mock, "It is right.")  # judge_pairs, likewise
games = flat.select("ms").derive(item = [i // 10 for i in range(len(flat))], left = lambda r: int(r.ms) % 5, right = lambda r: 5 + int(r.ms) % 7, winner = lambda r: ["left", "right", "tie"][int(r.ms) % 3])
x = stats.estimate_win_rate(games)  # stats.estimate_win_rate
ranking = stats.fit_bradley_terry(games)  # stats.fit_bradley_terry
plot.ranking(ranking).write(out("ranking.svg"))  # plot.ranking
judgment = lambda r: [{"criterion": "right", "kind": "judge", "text": "It is right.", "weight": 1, "scored": True, "score": r.score}]
judged = scored.head(n // 600 * 6).derive(criteria = judgment)
eligible = eligibility(judged, forbid = ["holdout"])  # eligibility, on a hundredth as many
blind = review(eligible, reviews = "replies")  # review, likewise
sheet = out(audit(blind).sheet)  # audit, likewise
read(sheet).derive(verdict = "PASS").write(sheet)
x = corrected_effect(audit(blind))  # corrected_effect, likewise
