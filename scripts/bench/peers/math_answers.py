"""Grades answers with math-verify, and prints its agreement and CPU time. Usage: math_answers.py FILE...

A .jsonl file has the keys target, output and equal. Any other file has the format of
internal/grade/testdata/math_pairs.txt. `go test ./internal/grade -run '^$' -bench MatchMath -cpu 1` is the same in evalsh.
"""

import json
import sys
import time
from collections.abc import Iterator
from pathlib import Path

from math_verify import parse, verify


def read_pairs(path: Path) -> Iterator[tuple[str, str, bool]]:
    for line in path.read_text().splitlines():
        if path.suffix == ".jsonl":
            row = json.loads(line)
            yield row["target"], row["output"], row["equal"]
        elif not line.startswith("#"):
            is_equal = " == " in line
            target, answer = line.split(" == " if is_equal else " =/= ")
            yield target, rf"So we get $\boxed{{{answer}}}$.", is_equal


def match_answer(target: str, output: str) -> bool:
    is_delimited = "$" in target.replace(r"\$", "") or r"\boxed" in target
    return verify(parse(target if is_delimited else f"${target}$"), parse(output))


match_answer(r"\frac{x}{2}", r"$\boxed{0.5x}$")  # excludes the start-up from the times
for name in sys.argv[1:]:
    pairs = list(read_pairs(Path(name)))
    start = time.process_time()
    errors = [is_equal for target, output, is_equal in pairs if match_answer(target, output) != is_equal]
    seconds = time.process_time() - start
    print(f"{name}: {len(pairs)} pairs, {errors.count(True)} missed, {errors.count(False)} wrongly passed, {seconds:.2f} CPU s")
