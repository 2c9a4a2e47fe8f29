# How many examples does each learner need for the majority of 11 bits? The true boundary is
# straight, so a hidden layer has nothing to add.
#   nnflow sweep pipelines/learning_curves_majority.yaml
plugins: [puzzles.py]                           # the data is synthetic, made by this local plugin
stages:
  - {use: puzzles.majority, bits: 11}
  - {use: split.random, validation: 0.3, test: 0.2}
  - {id: net, use: train.perceptron}
  - {use: evaluate.classification}
sweep:
  grid:
    split.train_size: [25, 50, 100, 400]
    net: [{use: train.perceptron}, {use: train.bpn, hidden: [8], epochs: 300, patience: null}]
  repeats: 3
  metric: accuracy
