"""Entity resolution: same-or-different answers become clusters of records."""
