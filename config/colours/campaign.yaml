# Forty colours, rated by simulated raters. It needs no account and spends no real money.
#   pairgauge check campaign.yaml    shows the most that it can cost
#   pairgauge run campaign.yaml      runs it, and writes runs/colours/report.html
# Paths are relative to this file.

name: colours
items: items.csv          # id, and any of label, text, color, image, audio, video

question:
  prompt: How different are these two colours?
  scale: {min: 0, max: 10, step: 1, high: different, labels: [The same, Completely different]}

# sandbox: simulated raters. panel: a link for your own raters. prolific: paid recruitment.
platform: {kind: sandbox}

# What the simulated raters believe; the planner never sees it. matrix.csv holds distances in
# the Oklab colour space, with lightness at half weight, scaled so that the largest is 1.
crowd: {truth: matrix.csv}

pay: {per_task: 0.30, pairs_per_task: 20}

# Any of money, answers and raters. Money includes fees: this buys 2,000 answers.
budget: {money: 36.00}

# Stop sooner, once the typical error (0.03 here, on distances from 0 to 1) is small enough.
# target: {variance: 0.0009}

mode: hybrid              # online: one task at a time; offline: all planned first; hybrid: batches
estimator: latent         # or tri-exp
seed: 1
