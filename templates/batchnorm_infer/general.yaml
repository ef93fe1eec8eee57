summary: Any strides and any element-aligned pointers, one element at a time.
extends: [direction.yaml, ../batchnorm/general.yaml]
