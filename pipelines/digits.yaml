# Handwritten digits, and a network that can say "that is no digit".
# Without augment.null it names a digit for much of the noise that it is shown.
stages:
  - {use: read.csv, path: data/digits.csv, target: digit, types: {digit: category}}
  - {use: split.random, validation: 0.1, test: 0.2}
  - {use: scale.divide, by: 16}
  - {use: encode.onehot, columns: digit, low: 0.1, high: 0.9}   # ten outputs
  - {use: augment.null, ratio: 1}                               # garbage, with every output low
  - {id: net, use: train.bpn, hidden: [128], threshold: 0.5}    # the strongest wins, if over 0.5
  - {use: evaluate.classification}
