extends: [direction.yaml, ../batchnorm/general.yaml]
