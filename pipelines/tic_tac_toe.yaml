# Has X won? Three ways to show a square to the same small network.
plugins: [madeup.py]                            # this local plugin lists every final board
stages:
  - {use: madeup.tictactoe}
  - {use: split.random}

  # The players are opposites, and an empty square lies between them.
  - {use: encode.ordinal, order: [X, empty, O]}
  - {use: train.bpn, hidden: [8]}
  - {id: x-empty-o, use: evaluate.classification}

  # An arbitrary order says that X is half an O.
  - {use: encode.ordinal, from: split, order: [empty, X, O]}
  - {use: train.bpn, hidden: [8]}
  - {id: empty-x-o, use: evaluate.classification}

  # No order at all, for three times the inputs.
  - {use: encode.onehot, from: split}
  - {use: train.bpn, hidden: [8]}
  - {id: one-hot, use: evaluate.classification}
