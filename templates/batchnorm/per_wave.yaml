summary: >
  Some lanes of a wave, or a few waves, for each channel. Every thread works out the channel's terms
  for itself, which is the shortest way through a small problem.
extends: sweeps.yaml
derived:
  has_private_terms: true
rules:
  - require: walk != "rows"
    blame: walk
    message: a thread has one channel, so use runs or ragged; single elements serve any layout
