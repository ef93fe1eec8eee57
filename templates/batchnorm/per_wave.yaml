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
tests: |
  {% set in_place = "--in-place" if result == types[replaced] else "" %}
  {% set line = line if none in activation.members else line ~ " --activation " ~ activation.functions[0].name %}
  {% set last = "--activation " ~ activation.functions[-1].name if none in activation.members and activation else "" %}
  {% set odd = 1 if walk == "ragged" else 0 %}
  {% for count in (63, 64, 65) %}
    {{ line }} --shape 1,3,{{ count * vector + odd }} --split-k 16,32,64
  {% endfor %}
  {{ line }} --shape {{ 2 * depth + 1 }},2,{{ (block_size - 2) * vector + odd }} {{ in_place }}
  {{ line }} --shape 2,67,{{ 16 + odd }} --split-k 2,8 {{ last }} {{ "--residual" if takes_residual }}
