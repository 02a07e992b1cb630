"""The sections of a campaign file."""
