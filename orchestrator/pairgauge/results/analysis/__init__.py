"""Neighbours, clusters, embeddings and metric repair of a distance matrix."""
