"""The Crowd-Learning experiments, and what selecting raters is worth on real ratings."""
