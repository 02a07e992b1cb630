# The Mechanical Turk protocol. Amazon closed its service on 30 September 2026, so this talks
# to pairgauge's own server, which has simulated raters. Start that first:
#   pairgauge sandbox campaign.yaml --port 8700 --state sandbox-state
# It accepts any AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY.

name: vegetables
items: items.txt

question:
  title: Compare pairs of vegetables
  prompt: How differently do these two vegetables taste?
  scale: {min: 0, max: 7, step: 1, high: different}

platform: {kind: mturk, endpoint: "http://127.0.0.1:8700"}

pay: {per_task: 0.25, pairs_per_task: 15}
budget: {money: 9.00}
