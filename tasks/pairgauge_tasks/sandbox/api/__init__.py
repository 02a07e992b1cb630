"""The requester operations. Each function has the name and the parameters of its operation."""
