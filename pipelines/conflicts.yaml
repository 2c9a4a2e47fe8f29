# A made-up table in which the same sensors ask for different valves, as in 0011 -> 0101 and
# 0011 -> 0010. No network can learn both. There is no split: the question is what can be fitted.
stages:
  - use: read.csv
    path: data/conflicts.csv
    inputs: sensors
    target: valves
    types: {sensors: bits, valves: bits}
  - {use: audit.exemplars}                        # nnflow show pipelines/conflicts.yaml audit

  # Give up on the rows that disagree.
  - {id: dropped, use: resolve.drop, from: read}
  - {id: after_drop, use: train.bpn, hidden: [16], rate: 0.02, epochs: 300, patience: null}
  - {id: drop_score, use: evaluate.classification}

  # Open every valve that any of them asks for: 0011 -> 0111.
  - {id: merged, use: resolve.merge, from: read, how: or}
  - {id: after_merge, use: train.bpn, hidden: [16], rate: 0.02, epochs: 300, patience: null}
  - {id: merge_score, use: evaluate.classification}

  # Let the network see what tells them apart.
  - {id: expanded, use: resolve.expand, from: read, by: line}
  - {id: after_expand, use: train.bpn, hidden: [16], rate: 0.02, epochs: 300, patience: null}
  - {id: expand_score, use: evaluate.classification}
