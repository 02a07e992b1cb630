"""Timings of every command, the Python API and every page, and the comparisons with baselines."""
