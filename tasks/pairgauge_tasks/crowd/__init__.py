"""Simulated raters: what they believe, and how they answer. They know of no platform."""
