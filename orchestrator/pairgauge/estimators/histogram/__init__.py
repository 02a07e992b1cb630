"""The paper's estimators, which keep a histogram for each pair and ask by Next-Best."""
