"""Several answers to one pair become one histogram."""
