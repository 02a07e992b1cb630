# Entity resolution: which records are the same business? The answer is clusters.csv.
# The records are made up, and the raters are simulated.

name: businesses
items: items.csv                # Raters see every column but the id.

question:
  kind: same
  prompt: Are these two records the same business?

platform: {kind: sandbox}
crowd: {truth: matrix.csv}      # 0 for the same business, and 1 otherwise

pay: {per_task: 0.10, pairs_per_task: 5}
budget: {money: 12.00}          # It stops sooner, once every record is placed.
seed: 1
