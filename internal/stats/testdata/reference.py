"""Write the values that reference_test.go compares with, each with the call that gave it.

Usage: python reference.py > reference.jsonl  (needs SciPy and statsmodels)
"""
import json
import math
import random
import statistics
import warnings
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import scipy
import statsmodels
from scipy import integrate, optimize
from scipy import stats as st
from statsmodels.regression.linear_model import OLS
from statsmodels.stats import contingency_tables, inter_rater, multitest, power, proportion, weightstats  # noqa: F401 (emit evaluates calls that name them)

warnings.simplefilter("ignore")
Values = Sequence[float]


def ttest(result: Any, level: float) -> Values:
    return [*result.confidence_interval(level), result.pvalue]


def clustered(x: Values, y: Values, level: float) -> Values:
    fit = OLS(x, np.ones(len(x))).fit(cov_type="cluster", cov_kwds={"groups": np.array(y)}, use_t=True)
    return [*fit.conf_int(1 - level)[0], fit.pvalues[0], fit.bse[0]]


def bonett_price(gained: int, lost: int, n: int, level: float) -> Values:
    up, down = (gained + 1) / (n + 2), (lost + 1) / (n + 2)
    return np.clip(st.norm.interval(level, up - down, math.sqrt((up + down - (up - down) ** 2) / (n + 2))), -1, 1).tolist()


def dirichlet_limit(gained: int, lost: int, n: int, level: float) -> float:
    """The lower quantile of w[0] - w[1], where w is Dirichlet(gained, lost + 1, the rest)."""
    share, split = st.beta(gained + lost + 1, n - gained - lost), st.beta(gained, lost + 1)

    def excess(d: float) -> float:
        return integrate.quad(lambda s: share.pdf(s) * split.cdf((1 + d / s) / 2), 0, 1)[0] - (1 - level) / 2

    return optimize.brentq(excess, -1, 1)


def kappa(x: Values, level: float) -> Values:
    side = math.isqrt(len(x))
    fit = inter_rater.cohens_kappa(np.reshape(x, (side, side)))
    return [fit.kappa, *(fit.kappa + st.norm.ppf((1 + level) / 2) * fit.std_kappa * np.array([-1, 1]))]


def stratified_t(x: list[Values], y: list[Values], level: float) -> Values:
    parts = np.array([st.sem(cell) ** 2 for cell in x + y]) / len(x) ** 2
    df = parts.sum() ** 2 / sum(part**2 / (len(cell) - 1) for part, cell in zip(parts, x + y))
    return list(st.t.interval(level, df, np.mean([np.mean(t) - np.mean(c) for c, t in zip(x, y)]), math.sqrt(parts.sum())))


def choice_bootstrap(x: list[Values], y: list[Values], seed: int) -> Values:
    choice: Callable[[Values], float] = random.Random(seed).choice

    def resampled(runs: Values) -> float:
        return statistics.mean([choice(runs) for _ in runs])

    draws = sorted(statistics.mean([resampled(t) - resampled(c) for c, t in zip(x, y)]) for _ in range(10_000))
    return [draws[500], draws[9_500]]


def emit(method: str, call: str, tolerance: float = 1e-9, **inputs: Any) -> None:
    want = [float(v) if math.isfinite(v) else None for v in eval(call, globals() | inputs)]
    source = f"SciPy {scipy.__version__}, statsmodels {statsmodels.__version__}"
    print(json.dumps({"method": method, **inputs, "want": want, "tolerance": tolerance, "call": call, "source": source}))


SKEWED: Values = [0.1, 0.2, 0.2, -0.3, 0.4, 0.5, 0.9, 1.4, 2.5, 6.0, -0.6, 0.05]
TIED: Values = [1, 1, 1, 1, 0, 0, 0, 0, 0, -1]
RATINGS: Values = [3, 4, 4, 5, 2, 4, 4]
SAMPLES: list[tuple[Values, float]] = [
    (SKEWED, 0.95), (TIED, 0.9), ([1, 2], 0.95), ([0, 0, 0], 0.95), ([1, 1, 1], 0.95), ([1], 0.95), ([9, 9.01] * 8, 0.99)]

for x, level in SAMPLES:
    emit("t", "ttest(st.ttest_1samp(x, 0), level)" if len(set(x)) > 1 or len(x) == 1 else
         "[*weightstats.DescrStatsW(x).tconfint_mean(1 - level), st.ttest_1samp(x, 0).pvalue]", x=x, level=level)
    emit("z", "[*weightstats.zconfint(x, alpha=1 - level), weightstats.ztest(x)[1]]", x=x, level=level)
for x in [SKEWED, TIED, [1, 1, 1], [0, 0, 0, 0]]:
    emit("sign-flip", "[st.permutation_test((x,), np.mean, permutation_type='samples', n_resamples=np.inf).pvalue]", x=x)
for method in ["percentile", "bca"]:
    for x, tolerance in [(SKEWED, 0.03), (TIED, 1e-9)]:
        emit(method, f"st.bootstrap((x,), np.mean, n_resamples=10**6, batch=10**5, confidence_level=level, method='{method}', rng=1).confidence_interval",
             tolerance, x=x, level=0.95)
emit("bca", "st.bootstrap((x,), np.mean, method='bca', rng=1).confidence_interval", x=[1, 1, 1], level=0.95)
emit("cluster", "clustered(x, y, level)", x=SKEWED, y=[0, 0, 0, 1, 1, 2, 2, 2, 2, 3, 0, 4], level=0.95)
emit("tost", "[weightstats.DescrStatsW(x).ttost_mean(-y[0], y[0])[0]]", x=TIED, y=[0.7])
ARMS: list[tuple[Values, Values]] = [(SKEWED[:7], RATINGS), (TIED, RATINGS), ([1, 1, 1], [0, 1, 1, 0]), ([1], [2, 3])]
for x, y in ARMS:
    emit("welch", "ttest(st.ttest_ind(y, x, equal_var=False), level)", x=x, y=y, level=0.95)
    if len(x) > 1:
        emit("unpaired-z", "weightstats.CompareMeans.from_data(y, x).zconfint_diff(1 - level, usevar='unequal')", x=x, y=y, level=0.95)
        emit("shuffle", "[st.permutation_test((y, x), lambda a, b: np.mean(a) - np.mean(b), n_resamples=np.inf).pvalue]", x=x, y=y)
for x in [[0, 10], [10, 10], [3, 10], [1, 1], [223, 285], [1, 5000]]:
    emit("wilson", "proportion.proportion_confint(*x, 1 - level, 'wilson')", x=x, level=0.95)
    emit("clopper-pearson", "st.binomtest(*x).proportion_ci(level, 'exact')", x=x, level=0.9)
    emit("agresti-caffo", "np.clip(proportion.confint_proportions_2indep(*y, *x, method='agresti-caffo'), -1, 1)", x=x, y=[7, 9], level=0.95)
for x in [[67, 5, 250], [20, 9, 250], [117, 1, 250], [0, 0, 10], [5, 0, 5], [3, 3, 12]]:
    emit("mcnemar", "[contingency_tables.mcnemar([[x[2] - x[0] - x[1], x[0]], [x[1], 0]], exact=True).pvalue]", x=x)
    emit("bonett-price", "bonett_price(*x, level)", x=x, level=0.95)
for x in [[20, 9, 250], [3, 3, 12]]:
    emit("mcnemar-interval", "[dirichlet_limit(*x, level), -dirichlet_limit(x[1], x[0], x[2], level)]", 1e-5, x=x, level=0.95)
for x in ([0.01, 0.04, 0.03, 0.005, 0.04, 0.9], [0.2], [0, 1, 1]):
    emit("holm", "multitest.multipletests(x, method='holm')[1]", x=x)
    emit("bh", "multitest.multipletests(x, method='fdr_bh')[1]", x=x)
for x in [[20, 5, 10, 15], [9, 1, 0, 2, 7, 3, 1, 0, 11], [5, 0, 0, 5], [0, 4, 6, 0], [8, 0, 0, 0]]:
    emit("kappa", "kappa(x, level)", 1e-7, x=x, level=0.95)
for x in [[2, 4, 2], [0, 5, 3], [5, 5, 5], [37, 200, 10]]:
    emit("pass-k", "[st.hypergeom.sf(0, x[1], x[0], x[2]), st.hypergeom.pmf(x[2], x[1], x[0], x[2])]", x=x)
for x in [[0.06, 0.391, 198], [0.5, 0.4, 8]]:
    for method, solver in [("power-t", "power.TTestPower().solve_power("), ("power-z", "power.NormalIndPower().solve_power(ratio=0, effect_size=")]:
        emit(method, f"[{solver}x[0] / x[1], alpha=0.05, {'nobs' if method == 'power-t' else 'nobs1'}=x[2]), math.ceil({solver}x[0] / x[1], alpha=0.05, power=0.8))]",
             1e-7, x=x, level=0.95)
CONTROL = [[0.2, 0.4, 0.45], [0.75, 0.5, 1], [0.13, 0.31], [0.6, 0.6, 0.6], [0.07, 0.9, 0.52, 0.33]]
TREATMENT = [[0.6, 0.83, 0.4], [1, 1, 0.71], [0.5, 0.17, 0.66], [0.8, 0.59, 1], [0.4, 0.95]]
emit("stratified-t", "stratified_t(control, treatment, level)", control=CONTROL, treatment=TREATMENT, level=0.9)
for seed in [7, 0, 20260924, 2**40 + 5]:
    emit("python", "choice_bootstrap(control, treatment, seed)", 1e-14, control=CONTROL, treatment=TREATMENT, seed=seed, level=0.9)
