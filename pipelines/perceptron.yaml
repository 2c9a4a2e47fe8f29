# A perceptron learns the majority of 11 bits. It cannot learn their parity, and says so:
# change the reader to puzzles.parity.
plugins: [puzzles.py]                           # the data is synthetic, made by this local plugin
stages:
  - {use: puzzles.majority, bits: 11}
  - {use: split.random, validation: 0, test: 0.5}
  - {id: net, use: train.perceptron}            # `activation: logistic` is the delta rule
  - {use: evaluate.classification}
