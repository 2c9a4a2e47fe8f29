# How many hidden units do handwritten digits need? Run: nnflow sweep pipelines/hidden_size.yaml
stages:
  - {use: read.csv, path: data/digits.csv, target: digit, types: {digit: category}}
  - {use: split.random}
  - {use: scale.divide, by: 16}
  - {id: net, use: train.bpn, hidden: [32]}
  - {use: evaluate.classification}

# The folds rotate through the rows that are not test. Only the winner is scored on those.
sweep:
  grid:
    net.hidden: [[2], [8], [32], [32, 16]]
  folds: 5
  metric: log_loss
