extends: [direction.yaml, ../batchnorm/multi_pass.yaml]
