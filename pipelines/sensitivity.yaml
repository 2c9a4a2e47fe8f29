# Which half of a digit's 64 pixels does a network need? Train, prune, and train again.
#   nnflow show pipelines/sensitivity.yaml prune --state     ranks the pixels
stages:
  - {use: read.csv, path: data/digits.csv, target: digit, types: {digit: category}}
  - {use: split.random, validation: 0.2, test: 0.2}
  - {use: scale.divide, by: 16}
  - {id: full, use: train.bpn, hidden: [32]}
  - {id: before, use: evaluate.classification}
  - {id: prune, use: prune.sensitivity, keep: 32}
  - {id: net, use: train.bpn, hidden: [32]}     # `predict` now needs only the 32 kept pixels
  - {id: after, use: evaluate.classification}
