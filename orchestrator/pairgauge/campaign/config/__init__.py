"""The campaign file: its sections, and reading it."""
