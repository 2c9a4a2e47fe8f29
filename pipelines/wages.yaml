# Who owns a home? A wage of 400 was good in 1960 and low in 2000, so the meaning of a fuzzy label
# has to move with the decade. Both linear networks see the decade as well.
plugins: [madeup.py]                            # the data is synthetic, made by this local plugin
stages:
  - {use: madeup.wages}
  - {use: split.random}

  # One meaning for all time.
  - {use: encode.fuzzy, labels: [low, fair, good]}
  - {use: encode.onehot}
  - {use: train.bpn, hidden: []}
  - {id: fixed, use: evaluate.classification}

  # Each decade learns its own peaks; `nnflow report` draws them.
  - {id: labels, use: encode.fuzzy, from: split, labels: [low, fair, good], by: decade}
  - {use: encode.onehot}
  - {use: train.bpn, hidden: []}
  - {id: by-decade, use: evaluate.classification}
