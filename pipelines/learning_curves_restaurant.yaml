# How many examples does each learner need to know when to wait for a table? No straight boundary
# fits the true rule, so with enough of them the multilayer network pulls ahead.
#   nnflow sweep pipelines/learning_curves_restaurant.yaml
plugins: [puzzles.py]                           # the data is synthetic, made by this local plugin
stages:
  - {use: puzzles.restaurant, rows: 3000}
  - {use: split.random, validation: 0.3, test: 0.2}
  - {use: encode.onehot}
  - {id: net, use: train.perceptron}
  - {use: evaluate.classification}
sweep:
  grid:
    split.train_size: [25, 100, 400, 1500]
    net: [{use: train.perceptron}, {use: train.bpn, hidden: [16], epochs: 300, patience: null}]
  repeats: 3
  metric: accuracy
