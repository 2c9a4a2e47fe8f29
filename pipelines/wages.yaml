# Who owns a home? A wage of 400 was good in 1960 and low in 2000, so the meaning of a fuzzy label
# has to move with the decade.
plugins: [madeup.py]                            # the data is synthetic, made by this local plugin
stages:
  - {use: madeup.wages}
  - {use: split.random}

  # One meaning for all time. This gets the advice `conflicts`: one wage, different answers.
  - {id: labels, use: encode.fuzzy, labels: [low, fair, good]}
  - {use: train.bpn, columns: wage, hidden: []}
  - {id: fixed, use: evaluate.classification}

  # Each decade learns its own peaks; `nnflow report` draws them.
  - {use: encode.fuzzy, from: split, labels: [low, fair, good], by: decade}
  - {use: train.bpn, columns: wage, hidden: []}
  - {id: moving, use: evaluate.classification}

  # Given the decade, the network can make up for fixed labels; but "good" no longer means good.
  - {use: encode.onehot, from: labels}
  - {use: train.bpn, hidden: []}
  - {id: fixed-and-decade, use: evaluate.classification}
