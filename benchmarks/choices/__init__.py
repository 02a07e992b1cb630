"""Benchmarks of triplets and odd-one-out."""
