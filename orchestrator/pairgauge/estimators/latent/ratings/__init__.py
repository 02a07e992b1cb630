"""What is particular to ratings: their likelihood, their means and the choice of pairs."""
