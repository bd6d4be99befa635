load("rule.star", "verdict")

def test_an_interval_above_zero_is_a_gain():
    assert.eq(verdict(struct(low = 0.05, high = 0.4)), "The treatment helps.")

def test_an_interval_below_zero_is_a_loss():
    assert.eq(verdict(struct(low = -0.4, high = -0.05)), "The treatment hurts.")

def test_an_interval_across_zero_decides_nothing():
    assert.eq(verdict(struct(low = -0.05, high = 0.4)), "There is no clear difference.")
