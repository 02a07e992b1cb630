"""Selecting and excluding raters by the quality of their work."""
