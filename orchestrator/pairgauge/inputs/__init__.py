"""Reading the items and ratings that users bring."""
