def test_format_matches_python():
    # Each expected text is CPython 3.11's format(value, spec).
    for value, spec, expected in [
        (2.675, ".2f", "2.67"),
        (-0.0169, "+.1%", "-1.7%"),
        (1234567.0, ",.0f", "1,234,567"),
        (-1234567, ",d", "-1,234,567"),
        (6.388e-15, ".2e", "6.39e-15"),
        (0.000123456, ".3g", "0.000123"),
        (-5, "05d", "-0005"),
        (7, "4", "   7"),
        ("é", "3", "é  "),
        ("ab", "*^6", "**ab**"),
        ("naïve", ".3", "naï"),
        (3, ".1f", "3.0"),
    ]:
        assert.eq(format(value, spec), expected)

def test_fmt_substitutes_fields():
    assert.eq(fmt("{{{}}} {0} {x:.1f}", "a", x = None), "{a} a None")
    assert.eq(fmt("{}", "{not a field}"), "{not a field}")
    assert.fails(lambda: fmt("{:.2f}", "a"), "expected a number")
    assert.fails(lambda: fmt("{} {}", 1), "got 1, expected at least 2")
    assert.fails(lambda: fmt("{lw}", low = 1), 'did you mean "low"')

def test_round_matches_python():
    assert.eq([round(0.5), round(1.5), round(-2.5), round(2.675, 2), round(1250, -2), round(7, 2)], [0, 2, -2, 2.67, 1200, 7])

def test_sum_rejects_none():
    assert.fails(lambda: sum([1, None]), "a value is None")

def test_builtins_reject_oversized_range():
    for gather in [list, sorted, sum, lambda xs: table({"x": xs}), lambda xs: table({"x": [1]}).where(x = xs)]:
        assert.fails(lambda: gather(range(1 << 40)), "expected at most")

def test_builtins_reject_invalid_arguments():
    assert.fails(lambda: round(1.5, digit = 1), 'round: no keyword "digit"; did you mean "digits"')
    assert.fails(lambda: round(), "missing argument number")
    assert.fails(lambda: round(1, 2, 3), "got 3 positional arguments, expected at most 2")
    assert.fails(lambda: round(1, number = 2), "got number twice")
    assert.fails(lambda: round(1.5, "2"), "digits: got string, expected int")
