"""Scoring sets of features against the raw answers."""
