"""A study with money and people: its settings, ledger, budget and steps."""
