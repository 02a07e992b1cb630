"""Reading items and ratings, and writing results."""
