extends: [direction.yaml, ../batchnorm/on_chip.yaml]
