"""The answered pairs become an estimate of every pair."""
