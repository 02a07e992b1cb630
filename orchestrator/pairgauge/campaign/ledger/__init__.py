"""The database that is a campaign's only record."""
