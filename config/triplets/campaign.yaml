# Twenty-five colours, compared three at a time by simulated raters. It spends no real money.
#   pairgauge preview campaign.yaml  shows the page
#   pairgauge run campaign.yaml      runs it, and writes runs/triplets/report.html

name: triplets
items: items.csv

# For three items with no anchor: kind: odd-one-out, and "Which colour is the odd one out?"
question:
  kind: triplet
  prompt: Which colour is more like the top one?

platform: {kind: sandbox}

# How far apart the simulated raters see the colours; the planner never sees it.
crowd: {truth: matrix.csv, noise: 0.1, bias: 0.03}

# One question in each task shows the top colour among the two below.
raters:
  screening: {identical_per_task: 1}

pay: {per_task: 0.30, pairs_per_task: 30}
budget: {money: 36.00}

# Stop sooner, once the typical error (0.08 here, on distances from 0 to 1) is small enough.
target: {variance: 0.0064}

seed: 1
