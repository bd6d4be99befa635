"""The verdict on one claim and one model, from a row of stats.paired or stats.unpaired."""

STABLE = "Stable"
REVERSED = "Reversed"
DRIFT = "In free drift"
DECAYING = "Decaying"
UNOBSERVABLE = "Unobservable"

# The share of the scale's range that an effect must reach. No claim can alter it.
THRESHOLD = 0.2

# Keeps rounding in the last digit from deciding a verdict.
SLACK = 1e-9

def status_v1(row, better = "higher", prior = None):
    """Returns the verdict, or None where fewer than two units were measured.

    better is the direction that the claim promises: "higher" or "lower".
    prior is the verdict on the same cell in an earlier run, if there was one.
    """
    if better not in ["higher", "lower"]:
        fail('got better = %r, want "higher" or "lower"' % (better,))
    if prior not in [None, STABLE, REVERSED, DRIFT, DECAYING, UNOBSERVABLE]:
        fail("got prior = %r, want an earlier verdict or None" % (prior,))

    if row["scale_low"] == None or row["scale_high"] == None or row["saturated"]:
        return UNOBSERVABLE
    if min(row["control_n"], row["treatment_n"]) < 2 or row["clusters"] == 1 or row["low"] == None:
        return None

    estimate, low, high = row["estimate"], row["low"], row["high"]
    if better == "lower":
        estimate, low, high = -estimate, -high, -low
    threshold = THRESHOLD * (row["scale_high"] - row["scale_low"])

    if low > SLACK and estimate >= threshold - SLACK:
        return STABLE
    if prior == STABLE:
        return DECAYING
    if high < -SLACK and estimate <= -threshold + SLACK:
        return REVERSED
    return DRIFT
