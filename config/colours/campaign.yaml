# A hundred colours, rated by simulated raters. It needs no account and spends no real money.
#   pairgauge check campaign.yaml    shows the most that it can cost
#   pairgauge run campaign.yaml      runs it, and writes runs/colours/report.html
# Paths are relative to this file.

name: colours
items: items.csv          # id, and any of label, text, color, image, audio, video
features: auto            # each colour's place in CIELAB; or a file, or none

question:
  prompt: How different are these two colours?
  scale: {min: 0, max: 10, step: 1, high: different, labels: [The same, Completely different]}

# sandbox: simulated raters. panel: a link for your own raters. prolific: paid recruitment.
platform: {kind: sandbox}

# What the simulated raters believe; the planner never sees it. It is not the features' distance:
# these raters care more for hue than for lightness or vividness, and see each colour a little
# askew. Each answer adds noise, and each rater an offset.
crowd: {truth: matrix.csv, noise: 0.1, bias: 0.03}

pay: {per_task: 0.30, pairs_per_task: 20}

# Any of money, answers and raters. Money includes fees: this would buy 2,000 answers.
budget: {money: 36.00}

# Stop sooner, once the typical error (0.06 here, on distances from 0 to 1) is small enough.
target: {variance: 0.0036}

mode: hybrid              # online: one task at a time; offline: all planned first; hybrid: batches
estimator: latent         # or tri-exp
seed: 1
