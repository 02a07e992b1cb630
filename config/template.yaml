# A rehearsal with simulated raters. It needs no account and spends no real money.
#   pairgauge check campaign.yaml    shows the most that it can cost
#   pairgauge run campaign.yaml      runs it, and writes report.html under runs/
# Paths are relative to this file.

name: $name
items: $items

# What is known of the items saves answers. auto embeds their colours, text or pictures (the last
# two need the extra `models`, and download one); a file can hold embeddings or attributes.
# To test a model against people, use none: the distances then owe nothing to any model.
features: $features

question:
  prompt: How different are these two $things?
  scale: {min: 0, max: 10, step: 1, high: different, labels: [The same, Completely different]}

# The sandbox's raters invent their opinions, so the distances that come out mean nothing.
# For real ones, use panel (a link for your own raters) or prolific (paid recruitment).
platform: {kind: sandbox}

pay: {per_task: 0.30, pairs_per_task: $pairs_per_task}

# Any of money, answers and raters. This is kept small so that the rehearsal is quick.
budget: {answers: $answers}

# Stop sooner, once the typical error (0.05 here, on distances from 0 to 1) is small enough.
# target: {variance: 0.0025}

mode: hybrid              # online: one task at a time; offline: all planned first; hybrid: batches
estimator: latent         # or tri-exp
seed: 1
