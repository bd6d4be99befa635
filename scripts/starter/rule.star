"""What the result will be taken to mean, decided before the data is seen."""

def verdict(effect):
    if effect.low == None:
        return "There are too few pairs to tell."
    if effect.low > 0:
        return "The treatment helps."
    if effect.high < 0:
        return "The treatment hurts."
    return "There is no clear difference."
