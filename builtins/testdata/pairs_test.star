def _make_pairs(*results):
    """Returns a pair for each letter of each (left, right, letters): l and r are wins, t is a tie and - is lost."""
    winners = {"l": "left", "r": "right", "t": "tie", "-": None}
    return table([
        {"item": i, "left": left, "right": right, "winner": winners[letter]}
        for left, right, letters in results
        for i, letter in enumerate(letters.elems())
    ])

def test_fit_bradley_terry_matches_llmfao():
    pairs = read(shared + "/real/llmfao/gpt3-crowd-comparisons.csv")
    ranking = stats.fit_bradley_terry(pairs.rename(item = "prompt"))
    total = sum([math.exp(x) for x in ranking["estimate"]])
    for name, expected in {"command": 0.045338, "GPT 3.5 Turbo (16k)": 0.041944, "Koala (13B)": 0.004046}.items():
        assert.near(math.exp(ranking.where(name = name)[0].estimate) / total, expected, 1e-5)
    assert.eq((len(ranking), ranking[0].n, ranking[0].unit, ranking[0].note), (59, 13, "item", None))
    assert.near(sum(ranking["estimate"]), 0)
    assert.eq(ranking["estimate"], sorted(ranking["estimate"], reverse = True))
    assert.true(all([r.rank_low <= r.rank and r.rank <= r.rank_high for r in ranking]))

def test_fit_bradley_terry_gains_nothing_from_duplicates_within_items():
    pairs = _make_pairs(("a", "b", "llrt" * 25))
    once, five_times = stats.fit_bradley_terry(pairs)[0], stats.fit_bradley_terry(concat([pairs] * 5))[0]
    assert.near(once.estimate, math.log(0.625 / 0.375) / 2)
    assert.near(five_times.se, once.se, 0.02 * once.se)

def test_fit_bradley_terry_leaves_unbounded_limits_empty():
    ranking = stats.fit_bradley_terry(_make_pairs(("a", "b", "l" * 20), ("b", "c", "lr" * 10), ("c", "d", "l" * 20)))
    assert.eq((ranking["name"], ranking["rank"]), (["a", "b", "c", "d"], [1, 2, 2, 4]))
    assert.eq([r.high == None for r in ranking], [True, False, False, False])
    assert.eq([r.low == None for r in ranking], [False, False, False, True])
    assert.near(ranking[0].estimate, math.log(20.5 / 0.5))
    assert.true("unbeaten" in ranking[0].note and "winless" in ranking[3].note)

def test_fit_bradley_terry_ranks_components_separately():
    ranking = stats.fit_bradley_terry(_make_pairs(("a", "b", "lllr"), ("c", "d", "lrr"), ("a", "c", "-"), ("a", "e", "--")))
    assert.eq(ranking["name"], ["a", "b", "d", "c", "e"])
    assert.eq(ranking["component"], [1, 1, 2, 2, None])
    assert.eq(ranking["rank"], [1, 2, 1, 2, None])
    assert.eq(ranking["lost"], [3, 0, 0, 1, 2])
    assert.eq(ranking[4].estimate, None)
    assert.true("within component 2" in ranking[2].summary)
    assert.eq(plot.ranking(ranking.sort("name")).table["name"], ranking["name"])

def test_estimate_win_rate_merges_orientations_and_bounds_lost_pairs():
    row = stats.estimate_win_rate(_make_pairs(("a", "b", "llt-"), ("b", "a", "rrt-")))[0]
    assert.eq((row.name, row.opponent, row.n, row.wins, row.ties, row.losses, row.lost), ("a", "b", 3, 4, 2, 0, 2))
    assert.near(row.estimate, 2.5 / 3)
    assert.eq((row.worst_low, row.worst_high, row.against, row.position_bias), (0.625, 0.875, 0.5, None))

def test_estimate_win_rate_without_ties_is_exact_binomial():
    row = stats.estimate_win_rate(_make_pairs(("control", "new", "r" * 9 + "l")))[0]
    assert.eq((row.name, row.opponent), ("new", "control"))
    assert.near(row.estimate, 0.9)
    assert.near(row.p, 22 / 1024)
    assert.eq(stats.estimate_win_rate(_make_pairs(("a", "b", "l")), control = "a")["name"], ["b"])
    assert.eq(stats.estimate_win_rate(_make_pairs(("a", "b", "--")))["estimate"], [None])

def test_estimate_win_rate_measures_biases():
    pair = {"left": "a", "right": "b", "left_length": 5, "right_length": 9}
    first_wins = pair | {"winner": "tie", "consistent": False, "winner_left_first": "left", "winner_right_first": "right"}
    longer_wins = pair | {"winner": "right", "consistent": True, "winner_left_first": "right", "winner_right_first": "right"}
    pairs = table([row | {"item": i} for i, row in enumerate([first_wins] * 30 + [longer_wins] * 10)])
    for control in ["a", "b"]:
        row = stats.estimate_win_rate(pairs, control = control)[0]
        assert.eq((row.consistency, row.position_bias, row.length_bias), (0.25, 0.375, 0.125))
        assert.true(row.position_bias_low > 0 and "shown first" in row.summary)

def test_pair_statistics_reject_bad_tables():
    pairs = _make_pairs(("a", "b", "lr"))
    for analyze in [stats.estimate_win_rate, stats.fit_bradley_terry]:
        assert.fails(lambda: analyze(pairs.derive(winner = "a")), 'winner: got "a" in row 0')
        assert.fails(lambda: analyze(pairs.derive(right = "a")), "both left and right")
        assert.fails(lambda: analyze(pairs.derive(left = None)), "None in row 0")
        assert.fails(lambda: analyze(pairs.drop("winner")), "judge_pairs")
        assert.fails(lambda: analyze(pairs.head(0)), "no rows")
        assert.fails(lambda: analyze(pairs.derive(model = ["x", "y"])), "more than one model")
    assert.fails(lambda: stats.estimate_win_rate(pairs, control = "c"), "control")
    assert.fails(lambda: plot.ranking(pairs), "fit_bradley_terry")

def test_judge_pairs_rejects_bad_arguments_before_any_call():
    records = table([{"item": 1, "arm": arm, "output": "text", "note": arm} for arm in ["a", "b"]])
    for arguments, message in [
        ({"criterion": " "}, "criterion: got an empty"),
        ({"criterion": "It suits {arm}."}, "expected the same text"),
        ({"context": ["note"]}, 'context: got "note"'),
        ({"keep": ["note"]}, 'keep: got "note"'),
        ({"by": ["arm"]}, "also the compare column"),
        ({"votes": 0}, "votes: got 0"),
        ({"compare": "model"}, "compare: "),
        ({"records": records.head(1)}, "at least one pair"),
        ({"records": concat([records, records])}, "got several"),
        ({"records": records.drop("item")}, "item"),
        ({"records": records.derive(item = None)}, "item: got None"),
    ]:
        defaults = {"records": records, "model": "openai/small", "criterion": "It is clear."}
        assert.fails(lambda: judge_pairs(**(defaults | arguments)), message)
