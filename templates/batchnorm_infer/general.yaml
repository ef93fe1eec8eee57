summary: Any strides and any element-aligned pointers, one element at a time.
extends: ../batchnorm/general.yaml
