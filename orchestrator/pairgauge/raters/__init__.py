"""Who rates well, and who sees the items differently. Arrays in, arrays out."""
