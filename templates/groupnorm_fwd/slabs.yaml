extends: ../norm/slabs.yaml
