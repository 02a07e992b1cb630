"""`odd-one-out`: which of three items is least like the other two."""

from pairgauge.questions.choice import ChoiceKind


class OddOneOutKind(ChoiceKind):
    """A distance is the chance that, beside a random third item, one of the two is called odd."""

    item_columns = ("odd", "a", "b")
    options = ((0, 1, 2), (1, 0, 2), (2, 0, 1))
    closest = (1, 2)
