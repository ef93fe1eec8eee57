derived:
  verb: operation | replace("_", "-")
  is_backward: operation.endswith("bwd")
  other_name: "'dy' if is_backward else 'y'"
  other_type: types[other_name]
