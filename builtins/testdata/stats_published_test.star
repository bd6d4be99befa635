# Expected values were published by the data's authors, or computed from the data without evalsh.

def assert_columns_near(row, tolerance = 1e-6, **expected):
    for name, value in expected.items():
        assert.near(row[name], value, tolerance, name)

def test_estimates_match_evalconfidence():
    t = read(shared + "/real/evalconfidence/gpqa_diamond_scores.csv").rename(item = "item_id", model = "model_id", repeat = "epoch")
    a, b = stats.mean(t, by = ["model"], method = "t")
    assert_columns_near(a, estimate = 0.675758, se = 0.027596, low = 0.621337, high = 0.730178, n = 198)
    assert_columns_near(stats.mean(t.drop("item"), by = ["model"])[0], se = 0.014884)
    arms = {"compare": "model", "control": b.model, "treatment": a.model}
    assert_columns_near(stats.paired(t, method = "t", **arms)[0], estimate = 0.058586, low = 0.003785, high = 0.113387, p = 0.036271)
    assert_columns_near(stats.unpaired(t, method = "welch", **arms)[0], 5e-5, low = -0.02100, high = 0.13818, p = 0.1486)
    assert_columns_near(stats.power(t, effect = 0.06, method = "z", **arms)[0], items_needed = 334)

def test_estimates_match_tau_bench():
    t = read(shared + "/real/tau-bench/gpt-4o-airline.json").rename(item = "task_id", repeat = "trial", score = "reward")
    for row, expected in zip(stats.pass_hat_k(t, [1, 2, 3, 4]), [0.420, 0.273, 0.220, 0.200]):
        assert_columns_near(row, 5e-4, estimate = expected)
    for row, expected in zip(stats.pass_at_k(t, [1, 2, 3, 4]), [0.42, 0.5667, 0.66, 0.72]):
        assert_columns_near(row, 5e-5, estimate = expected)
    assert_columns_near(stats.mean(t)[0], se = 0.052216)

def load_llmbar(judge):
    return table([
        {"item": i, "arm": judge, "repeat": order, "gold": str(case["label"]), "winner": case["results"][-1][order]["winner"]}
        for i, case in enumerate(read_json(shared + "/real/llmbar/" + judge + ".result.json"))
        for order in ["swap = False", "swap = True"]
    ])

def test_kappa_matches_llmbar():
    for judge, kappas in {
        "GPT-4_Vanilla": [0.897709, 0.917898],
        "ChatGPT_Vanilla": [0.602544, 0.637990],
        "ChatGPT_CoT": [0.426825, 0.526678],
        "PaLM2_Vanilla": [0.561753, 0.753086],
    }.items():
        for row, expected in zip(stats.kappa(load_llmbar(judge), "gold", "winner", by = ["repeat"], lost = "category"), kappas):
            assert_columns_near(row, estimate = expected, n = 100)
    t = concat([load_llmbar("ChatGPT_Vanilla"), load_llmbar("ChatGPT_CoT")]).derive(score = lambda r: r.winner == r.gold)
    assert_columns_near(stats.paired(t, control = "ChatGPT_Vanilla", treatment = "ChatGPT_CoT", method = "t")[0], 5e-5, estimate = -0.075, low = -0.1266, high = -0.0234)

def load_bbh(task):
    rows = []
    for arm in ["direct", "cot"]:
        for i, case in enumerate(read_json(shared + "/real/bbh/%s/%s.json" % (arm, task))["outputs"]):
            _, phrase, answer = case["prediction"].rpartition("So the answer is ")
            answer = answer.strip().removesuffix(".") if arm == "cot" else case["prediction"].strip()
            missed = arm == "cot" and not phrase
            rows.append({"item": i, "arm": arm, "score": answer == case["target"] and not missed, "unextracted": missed})
    return table(rows)

def test_estimates_match_bbh():
    arms = {"control": "direct", "treatment": "cot"}
    sorting = load_bbh("word_sorting")
    row = stats.paired(sorting, method = "t", **arms)[0]
    assert_columns_near(row, 5e-5, estimate = -0.1, low = -0.1614, high = -0.0386, treatment_unextracted = 146)
    assert.true(row.fragile and row.unextracted_p < 1e-9)
    assert_columns_near(stats.paired(sorting.where(unextracted = False), method = "t", **arms)[0], 5e-5, estimate = 0.1731, low = 0.0943, high = 0.2518, n = 104)
    assert_columns_near(stats.paired(load_bbh("multistep_arithmetic_two"), method = "mcnemar", **arms)[0], 5e-38, p = 7.162e-34)
    assert_columns_near(stats.paired(load_bbh("boolean_expressions"), method = "mcnemar", **arms)[0], 5e-6, p = 0.06143)
