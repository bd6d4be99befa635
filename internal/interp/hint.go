package interp

import (
	"regexp"
)

const dataLibraryHint = `tables, statistics and plots are built in: see help(read), help(stats) and help(plot)`

// errorHints lists fixes for Python idioms that are errors in Starlark. The first entry applies whose message pattern
// matches the error message and whose source pattern matches the source line.
var errorHints = []struct{ message, source, fix string }{
	{`^got string literal`, `\bf["']`, `there are no f-strings, so write fmt("{:.2f}", x)`},
	{`^got string literal`, `["']\s+["']|^\s*["']`, `put + or a comma between two strings`},
	{`unknown conversion %|format spec features not supported`, ``, `for precision write fmt("{:.2f}", x)`},
	{`invalid escape sequence`, ``, `write a pattern as a raw string, r"\d+"`},
	{`^got '\*\*'`, `\{.*\*\*`, `join dicts with a | b`},
	{`^got \*\*|^got '\*\*'`, ``, `write math.pow(x, y)`},
	{`^got (is|illegal token)`, `\bis\b`, `write == None or != None`},
	{`^got (import|from)`, `\b(pandas|polars|numpy|scipy|matplotlib)\b`, dataLibraryHint},
	{`^undefined: (pd|pl|np|plt|sns|scipy)\b`, ``, dataLibraryHint},
	{`^got (import|from|illegal token)`, `^\s*(import|from)\b`, `json, math and re need no import, and load("file.star", "name") reads other files`},
	{`^got for,`, ``, `there are no generator expressions, so put it in [ ]`},
	{`^got (try|except|raise),`, ``, `there are no exceptions, so check the condition first, and call fail("message") to abort`},
	{`^got with,|^undefined: open$`, ``, `read(path) returns a table, and read_text(path) a string`},
	{`^got (global|nonlocal),`, ``, `a function cannot rebind a global, so return the value`},
	{`^got del,`, ``, `write d.pop(key), or t = t.drop("name")`},
	{`^got ':', want ('\)'|newline)|^got '-', want ':'`, `^\s*(def .*(\w:\s*\w|->)|\w+:\s*\w.*=)`, `omit the type annotations`},
	{`^got '(&|\|)'|^unexpected input character '!'`, `&&|\|\||[^\s].*![^=]`, `write and, or and not`},
	{`^unexpected input character '\?'`, ``, `write help(name)`},
	{`^unexpected input character '[“”‘’]'`, ``, `write straight quotes`},
	{`^got |^unexpected input character '!'`, `^\s*([!%]|evalsh\s)`, `this is Starlark, not a shell; Ctrl-D exits the prompt`},
	{`^got identifier`, `\d_\d`, `write a number without underscores`},
	{`^got class,`, ``, `there are no classes, so use struct(a = 1) or a dict`},
	{`^got (',', want ':'|for, want ':')`, `\{`, `write a set as set([1, 2])`},
	{`^got `, `^\s*assert\s+[^(]`, `write assert(condition, "message")`},
	{`does not associate with`, ``, `write a < b and b < c`},
	{`called recursively`, ``, `there is no recursion, so use a while loop`},
	{`^string value is not iterable`, ``, `loop over its .codepoints() or .split()`},
	{`NoneType [<>]=? |[<>]=? NoneType |binary op: .*NoneType`, ``, `a value is missing, so test for None first`},
	{`^undefined: (null|nil)$`, ``, `write None`},
	{`^undefined: read_(csv|jsonl|parquet)\b`, ``, `read(path) selects the format by the extension`},
	{`^undefined: pow\b`, ``, `write math.pow(x, y)`},
	{`^undefined: random\b`, ``, `write t.sample(n, seed = 0)`},
	{`^undefined: (mean|median|statistics)\b|^list has no \.(mean|median|std|sum) `, ``, `write t.summarize(m = ("score", "mean")), or stats.mean(t) for an interval too`},
	{`^undefined: Counter\b|^(table|list) has no \.value_counts `, ``, `write t.summarize(by = ["arm"], n = "count")`},
	{`^list has no \.(sort|reverse) `, ``, `write sorted(xs) or reversed(xs)`},
	{`^string has no \.(zfill|ljust|rjust|center) `, ``, `pad with fmt("{:>8}", x)`},
	{`^invalid call of non-function \(list\)`, `\.columns\(`, `write t.columns`},
	{`^invalid call of non-function \(module\)|^table has no \.(plot|hist) `, `\b(plot|hist)\b`, `help(plot) lists the plots, such as plot.histogram(t)`},
	{`^plot.forest: no column "estimate"`, ``, `it draws a result, such as that of stats.paired(records)`},
	{`^plot.verdicts: no column "(claim|model|verdict)"`, ``, `name the columns with rows, columns and value`},
	{`^undefined: isinstance$`, ``, `write type(x) == "string"`},
	{`^undefined: (map|filter)\b`, ``, `for a list write [f(x) for x in xs if test(x)]`},
	{`^module has no \.(loads|dumps) `, ``, `write json.decode(text) or json.encode(value)`},
	{`^module has no \.compile `, ``, `pass the pattern itself to re.search, which compiles it once`},
	{`^table has no \.(filter|query) |^where: .*(want|expected) (function|None)|^table index: got bool`, ``, `write t.where(arm = "control") or t.where(lambda r: r.score == 1)`},
	{`^table has no \.(group_?by|agg) `, ``, `write t.summarize(by = ["arm"], m = ("score", "mean"))`},
	{`^table has no \.to_(csv|json|parquet) `, ``, `write t.write("name.csv"), which selects the format by the extension`},
	{`^table has no \.(to_dict|iterrows|itertuples) `, ``, `write t.rows(), or for r in t`},
	{`^table has no \.(shape|size) `, ``, `write len(t) and t.columns`},
	{`^table has no \.(tail|i?loc) `, ``, `write t[0] for a row, or t[-5:] for a table`},
	{`^table has no \.merge `, ``, `write t.join(other, on = "item")`},
	{`^table has no \.(assign|apply|mutate|with_columns) `, ``, `write t.derive(name = lambda r: ...)`},
	{`^table has no \.(unique|drop_duplicates) `, ``, `write t.distinct("name")`},
	{`^table has no \.dropna `, ``, `write t.where(lambda r: r.score != None)`},
	{`^sort: (no keyword|got function)|^table has no \.sort_(values|by) `, ``, `write t.sort("arm", "-score"), where - sorts in descending order`},
	{`^(table|row) value does not support item assignment|field of row$`, ``, `a table is immutable, so write t = t.derive(name = ...)`},
	{`^table index: got list`, ``, `write t.select("a", "b")`},
	{`binary op: table \+ table`, ``, `write concat([a, b])`},
	{`^no column "(keys|values|items)"`, `\.(keys|values|items)\(`, `dict(r) makes a dict of a row`},
	{`the function (gave|returned) a match`, ``, `wrap it in bool()`},
}

// appendHint returns message with the fix of the first matching hint, which replaces any spelling suggestion. It
// returns message unchanged if no hint matches message and source.
func appendHint(message, source string) string {
	for _, hint := range errorHints {
		if regexp.MustCompile(hint.message).MatchString(message) && regexp.MustCompile(hint.source).MatchString(source) {
			message = regexp.MustCompile(`(; | \()did you mean.*|; choose from.*`).ReplaceAllString(message, "")
			return message + "; " + hint.fix
		}
	}
	return message
}
