"""Status, export and audit: what the ledger shows its owner."""
