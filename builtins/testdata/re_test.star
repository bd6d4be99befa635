# Each expected value is the result of Python 3's re, except that offsets count bytes.

def test_match_returns_groups():
    m = re.search(r"(?P<name>\w+)=(\d+)(!)?", "so café=12")
    assert.eq((m[0], m["name"], m.group(2), m.group(3)), ("café=12", "café", "12", None))
    assert.eq(m.groups(""), ("café", "12", ""))
    assert.eq("so café=12"[m.start(2):m.end(2)], "12")
    assert.eq(m.span(3), (-1, -1))
    assert.fails(lambda: m.group(4), "no group 4")
    assert.fails(lambda: m.span("other"), "no group other")

def test_findall_matches_python():
    assert.eq(re.findall(r"\d*", "a12"), ["", "12", ""])
    assert.eq(re.findall(r"(a)|b", "ab"), ["a", ""])
    assert.eq(re.findall(r"(?m)^\w", "ab\ncd"), ["a", "c"])

def test_sub_matches_python():
    assert.eq(re.sub(r"\d+", lambda m: str(2 * int(m[0])), "1 2 3", count = 2), "2 4 3")
    assert.eq(re.sub("(?i)a", "$0", "A"), "$0")
    assert.fails(lambda: re.sub("a", r"\1", "b"), "no group 1")
    assert.fails(lambda: re.sub("a", r"\d", "a"), "bad escape")
    assert.fails(lambda: re.sub("a", lambda m: 1, "a"), "got int, expected string")

def test_split_matches_python():
    assert.eq(re.split(r"(,)|;", "a,b;c"), ["a", ",", "b", None, "c"])
    assert.eq(re.split(r"\b", "a b"), ["", "a", " ", "b", ""])
    assert.eq(re.split(",", "a,b,c", maxsplit = 1), ["a", "b,c"])

def test_re_rejects_invalid_arguments():
    assert.fails(lambda: re.search("(", "a"), "bad pattern")
    assert.fails(lambda: re.search("a", None), "got NoneType, expected string")
    assert.fails(lambda: re.search("a", "a", 1), "flags: got 1")
