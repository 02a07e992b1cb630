"""The experiments of the pairwise-distance paper, and the speed of its methods here."""
