"""Rater quality, rater groups and rater selection. Arrays in, arrays out."""
