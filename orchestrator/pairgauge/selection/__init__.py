"""Which pairs to ask next."""
