"""The dashboard: every campaign of a ledger, in a browser."""
