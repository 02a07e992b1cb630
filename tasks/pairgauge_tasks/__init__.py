"""How a question reaches a person: the rating page and the platforms."""
