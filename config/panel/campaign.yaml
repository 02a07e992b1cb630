# Your own raters (a lab, a class) answer in a browser. `pairgauge run` prints their link.

name: instruments
items: items.txt

question:
  prompt: How similar do these two instruments sound?
  scale: {min: 1, max: 7, step: 1, high: similar, labels: [Not at all, Very]}
  instructions: Think of the sound alone, not of how the instrument looks or is played.

# The page is served to this machine only. Set host and public_url to let others reach it.
platform: {kind: panel}

pay: {pairs_per_task: 15}   # Add per_task, and payments.csv lists what you owe each rater.
budget: {answers: 300}
