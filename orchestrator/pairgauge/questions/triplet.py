"""`triplet`: which of two items is more like a third, the anchor."""

from pairgauge.questions.choice import ChoiceKind


class TripletKind(ChoiceKind):
    """A distance is the chance that, with one as anchor, a random item is chosen over the other."""

    item_columns = ("anchor", "chosen", "other")
    anchors = 1
    options = ((0, 1, 2), (0, 2, 1))
    closest = (0, 1)
