"""What is particular to triplets and odd-one-out: their likelihood, distances and questions."""
