"""status_v1 with a threshold that a study sets for each scale, for all of its claims."""

load("status_v1.star", "THRESHOLD", "status_v1")

def parse_thresholds(entries):
    """Returns a dict from (low, high) to a threshold, for entries such as "0..1:0.1"."""
    thresholds = {}
    for entry in entries:
        match = re.fullmatch(r"(-?\d+(?:\.\d+)?)\.\.(-?\d+(?:\.\d+)?):(\d*\.?\d+)", entry.strip())
        if not match:
            fail("thresholds: got %r, expected LOW..HIGH:THRESHOLD, such as 0..1:0.1" % entry)
        low, high, threshold = [float(match.group(index)) for index in [1, 2, 3]]
        if threshold <= 0 or threshold > high - low:
            fail("thresholds: got %r, expected a threshold above 0 and at most HIGH - LOW" % entry)
        if (low, high) in thresholds:
            fail("thresholds: got a second entry for one scale, %r; keep one" % entry)
        thresholds[(low, high)] = threshold
    return thresholds

def get_threshold(low, high, thresholds = {}):
    """Returns the threshold of the scale from low to high in its own units, or None if it is unbounded."""
    if low == None or high == None:
        return None
    return thresholds.get((low, high), THRESHOLD * (high - low))

def status_v2(row, better = "higher", prior = None, thresholds = {}):
    """Returns status_v1's verdict on row. thresholds maps (low, high) to the effect that a verdict needs on that scale."""
    threshold = get_threshold(row["scale_low"], row["scale_high"], thresholds)
    if threshold == None:
        return status_v1(row, better, prior)

    # status_v1 reads the scale only for its range, so this range gives it the threshold.
    return status_v1(dict(row) | {"scale_low": 0, "scale_high": threshold / THRESHOLD}, better, prior)
