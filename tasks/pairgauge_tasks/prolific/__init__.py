"""Prolific: our rating page, with recruitment and payment through its API."""
