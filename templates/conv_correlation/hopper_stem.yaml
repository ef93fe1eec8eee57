summary: >
  For sources of 1 to 4 channels, in any layout. The weights stay in shared memory. A patch of the
  source is staged with four channels in each pixel, and each lane reads its own taps from there
  straight into the registers that wgmma multiplies.
extends: ../conv_fusion/epilogue.yaml
types: [f16, bf16]
targets: sm_90
parameters:
  tile_filters: {about: columns of one product, tag: k, choices: [32, 64]}
  warpgroups: {about: tiles in flight in a block, tag: w, range: [1, 6]}
  shared_kb: {about: shared memory of a block; the rest is its L1, tag: s, range: [32, 227]}
derived:
  threads: 128 * warpgroups
  shared_bytes: shared_kb * 1024
rules:
  - require: not whole_inputs and not summed_outputs
    blame: after
    message: a stem's function has one output, and only inputs for each channel
  - require: tile_filters == 32 or warpgroups <= 4
    blame: warpgroups
    message: with 64 filters, the registers suffice for 4 warpgroups
tests: |
  {% from "conv_fusion/tests.j2" import fused %}
  {% from "conv_correlation/tests.j2" import start, channels %}
  {% set line = start(operation, types) %}
  {% set is_forward = operation == "conv_fwd" %}
  {% for extra in (-1, 0, 1) %}
    {{ line }} --layout nwc {{ channels(operation, 1, 3 + extra, tile_filters + 8 * extra, 128 + extra) }} --window {{ 4 + extra }} --pad 2
  {% endfor %}
  {{ line }} --layout nhwc {{ channels(operation, 3, 3, 24, "19,23") }} --window 7,5 --pad 3,1 --pad-end 2,2 {{ "--stride 2,2" if is_forward }}
  {{ line }} --layout ndhwc {{ channels(operation, 2, 1, 8, "9,22,21") }} --window 3,3,3 --pad 1,2,1 --dilation 1,2,1
  {{ line }} --layout nhwc {{ channels(operation, 2, 2, 16, "6,7") }} --window 3,3 --pad 1,1 --strides {{ "x" if is_forward else "dy" }}=90,43,7,1 --strides w={{ "18,9,3,1" if is_forward else "144,9,3,1" }}
  {{ fused(line ~ " --layout nhwc " ~ channels(operation, 3, 3, tile_filters + (-8 if statistics else 8), "29,23") ~ " --window 3,3", instance) }}
