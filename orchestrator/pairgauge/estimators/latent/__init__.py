"""The default estimator: items as points, a rating as a noisy, personal view of their distance."""
