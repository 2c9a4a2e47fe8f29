# Optimal Brain Damage: a network that reads digits loses 60% of its weights and hardly notices.
# `nnflow show pipelines/brain_damage.yaml prune --state` gives the loss after each round.
stages:
  - {use: read.csv, path: data/digits.csv, target: digit, types: {digit: category}}
  - {use: split.random, validation: 0.15, test: 0.2}
  - {use: scale.divide, by: 16}
  - {id: net, use: train.bpn, hidden: [32]}
  - {id: whole, use: evaluate.classification}
  - {use: prune.obd, from: net, fraction: 0.6}
  - {id: pruned, use: evaluate.classification}
