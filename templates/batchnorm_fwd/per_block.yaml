extends: [direction.yaml, ../batchnorm/per_block.yaml]
