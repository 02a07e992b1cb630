"""One module for each kind of row in the ledger, with every rule about it."""
