extends: ../conv_correlation/general.yaml
