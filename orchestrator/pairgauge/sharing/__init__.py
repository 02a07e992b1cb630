"""A study as a folder that can be published, and that gives the same matrix again."""
