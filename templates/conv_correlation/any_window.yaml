summary: >
  Channels-last depthwise layers and small groups with any window, stride and dilation. A block
  keeps its filters' weights in shared memory, and a thread slides a few taps at a time along a run.
extends: grouped/common.yaml
parameters:
  vector: {about: filters in a thread, tag: v, choices: [1, 2, 4, 8]}
  shares_source:
    about: 1 if they are in one group, of any size; 0 if each is a depthwise layer's channel
    tag: g
    choices: [0, 1]
    default: 0
  taps: {about: along a row for which it loads the sources at once, tag: t, range: [2, 16]}
  shared_kb: {about: for a block's weights, tag: s, range: [4, 64], default: 36}
derived:
  accumulates: 1
  shared_bytes: shared_kb * 1024
rules:
  - require: vector * element_bytes <= 16
    blame: vector
    message: a vector is at most 16 bytes
tests: |
  {% from "conv_correlation/tests.j2" import start, channels %}
  {% from "conv_fusion/tests.j2" import fused %}
  {% set line = start(operation, types) %}
  {% set source, target = (3, vector) if shares_source else (1, 1) %}
  {% set few = 3 if shares_source else 3 * vector %}
  {% for extra in (-1, 0, 1) %}
    {{ line }} --layout nwc {{ channels(operation, 2, source, target, run + taps + 2 * extra + 1, few) }} --window {{ taps + extra }} --pad 0 --pad-end {{ taps - 2 }}
  {% endfor %}
  {% set image = "--layout nhwc " ~ channels(operation, 2, source, target, "5,%d" % (3 * run + 1), few) %}
  {{ line }} {{ image }} --window 3,7 --stride 2,3 --dilation 1,2 --pad 1,5 --accumulate
  {{ line }} {{ image }} --window 2,5 --stride 3,2 --dilation 2,4 --pad 3,9 {{ "--type %s=f32" % ("y" if "fwd" in line else "dx") if vector <= 4 }}
  {{ line }} --layout ndhwc {{ channels(operation, 3, source, target, "3,4,5", 67 * vector) }} --window 2,2,2 --stride 2,1,3 --pad 1,0,1
  {{ fused(line ~ " " ~ image ~ " --window 2,3 --pad 1,1", instance) }}
