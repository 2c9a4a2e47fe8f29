# Tell three species of penguin apart by their measurements, island and sex.
stages:
  - {use: read.csv, path: data/penguins.csv, target: species, ignore: [year]}
  - {use: split.random, validation: 0.15, test: 0.2}
  # What follows learns from the training rows alone.
  - {use: impute.mean}        # two birds were never measured
  - {use: scale.standard}     # grams and millimetres get the same spread
  - {use: encode.onehot}      # a unit for each island and sex
  - {id: net, use: train.bpn, hidden: [16]}
  - {use: evaluate.classification}
