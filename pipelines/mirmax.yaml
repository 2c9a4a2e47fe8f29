# MIR-max sorts penguins into the classes that tell the most about their measurements, then lays
# the classes out so that similar ones lie close together.
stages:
  - {use: read.csv, path: data/penguins.csv, target: species, ignore: [island, sex, year]}
  - {use: split.random, validation: 0, test: 0.25}
  - {use: impute.drop}
  - {use: scale.standard}      # the classes do not depend on scale, but their layout does
  - {id: map, use: train.mirmax, classes: 9, levels: 4}
  - {use: evaluate.map}
  - {use: evaluate.classification}
