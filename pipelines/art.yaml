# Fuzzy ART finds categories of iris by itself. A higher vigilance gives more and tighter ones:
#   nnflow run pipelines/art.yaml --set art.vigilance=0.9
stages:
  - {use: read.csv, path: data/iris.csv, target: species}
  - {use: split.random, validation: 0, test: 0.3}
  - {use: scale.range}                                       # Fuzzy ART takes values from 0 to 1
  - {id: art, use: train.art, vigilance: 0.8, shuffle: true} # the file is sorted by species
  - {use: evaluate.map}                                      # `novel`: rows that fit no category
  - {use: evaluate.classification}
