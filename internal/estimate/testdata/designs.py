"""Write the records and expected values that designs_test.go compares with.

Usage: python designs.py > designs.json  (needs SciPy and statsmodels)
"""
import itertools
import json
import random
import sys
from typing import Any

import numpy as np
import pandas as pd
import statsmodels
import statsmodels.formula.api as smf
from scipy import stats as st

LEVELS = {"a": ["a0", "a1"], "b": ["b0", "b1", "b2"], "c": ["c0", "c1"]}
Row = dict[str, Any]


def draw_records() -> pd.DataFrame:
    """Return 12 items in 5 topics, with one or two repeats in each cell."""
    rng = random.Random(1)
    rows = []
    for item in range(12):
        difficulty = rng.gauss(0, 1)
        for a, b, c in itertools.product(*LEVELS.values()):
            for repeat in range(rng.choice([1, 1, 2])):
                value = 9 + difficulty + (a == "a1") * (1 + (b == "b2")) + rng.gauss(0, 1)
                rows.append([item, item % 5, a, b, c, repeat, round(value, 2), round(rng.uniform(1, 3), 2)])
    return pd.DataFrame(rows, columns=["item", "topic", "a", "b", "c", "repeat", "x", "y"])


def fit_terms(records: pd.DataFrame, cluster: str) -> list[Row]:
    """Fit the saturated model with simple coding, whose coefficients are differences from the reference level."""
    cells = records.groupby(["item", "topic", *LEVELS], as_index=False).x.mean()
    for levels, name in zip(LEVELS.values(), LEVELS):
        for level in levels[1:]:
            cells[level] = (cells[name] == level) - 1 / len(levels)
    fit = smf.ols("x ~ a1 * (b1 + b2) * c1", cells).fit(cov_type="cluster", cov_kwds={"groups": cells[cluster], "use_correction": False})
    count = cells[cluster].nunique()
    rows = []
    for name in fit.params.index[1:]:
        estimate, se = fit.params[name], fit.bse[name] * np.sqrt(count / (count - 1))
        low, high = st.t.interval(0.95, count - 1, estimate, se)
        differences = [f"{level} - {level[0]}0" for level in name.split(":")]
        label = differences[0] if len(differences) == 1 else " × ".join(f"({d})" for d in differences)
        rows.append({"comparison": label, "estimate": estimate, "se": se, "low": low, "high": high})
    return rows


def fit_ratio(cell: pd.DataFrame) -> Row:
    """Return the ratio of item means with its delta-method standard error."""
    means = cell.groupby("item")[["x", "y"]].mean()
    gradient = np.array([1 / means.y.mean(), -means.x.mean() / means.y.mean() ** 2])
    return {"estimate": means.x.mean() / means.y.mean(), "se": np.sqrt(gradient @ means.cov().to_numpy() @ gradient / len(means))}


def fit_quantile(values: pd.Series, q: float) -> Row:
    low, high = st.quantile_test(values, p=q).confidence_interval(0.95)
    return {"q": q, "estimate": np.quantile(values, q), "low": low, "high": high}


records = draw_records()
json.dump({
    "statsmodels": statsmodels.__version__,
    "columns": list(records.columns),
    "records": records.to_numpy().tolist(),
    "terms": {cluster: fit_terms(records, cluster) for cluster in ["item", "topic"]},
    "ratio": fit_ratio(records[(records.a == "a0") & (records.b == "b0") & (records.c == "c0")]),
    "quantiles": [fit_quantile(records.x, q) for q in [0.05, 0.5, 0.9, 0.95]],
}, sys.stdout, separators=(",", ":"), ensure_ascii=False)
print()
