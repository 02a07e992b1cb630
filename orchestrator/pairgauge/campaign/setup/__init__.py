"""From a campaign file to a recorded campaign."""
