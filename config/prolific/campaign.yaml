# Raters recruited and paid through Prolific. This spends real money, after asking you.
# Put your API token in the environment as PROLIFIC_API_TOKEN.

name: emotions
items: items.txt

question:
  title: Compare pairs of feelings
  prompt: How similar are these two feelings?
  scale: {min: 1, max: 7, step: 1, high: similar, labels: [Not at all, Very]}
  consent: Replace this with the consent text that your ethics board has approved.

platform:
  kind: prolific
  port: 8701
  public_url: https://rate.example.org    # Your HTTPS proxy, which forwards to the port above.
  proxies: [127.0.0.1]

pay: {per_task: 0.90, pairs_per_task: 50, minutes_per_task: 5}
budget: {money: 30.00}      # Includes Prolific's fee.
target: {variance: 0.003}
