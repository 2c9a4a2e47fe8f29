# A map of handwritten digits. It is fitted without the labels, which then name its units.
#   nnflow show pipelines/som.yaml map --state    the prototypes, in pixel values
#   nnflow report pipelines/som.yaml              the U-matrix, hits, labels and component planes
stages:
  - {use: read.csv, path: data/digits.csv, target: digit, types: {digit: category}}
  - {use: split.random, validation: 0, test: 0.25}
  - {use: scale.divide, by: 16}
  # Rows farther from their unit than 99% of the training rows are marked `unit_novel`.
  - {id: map, use: train.som, rows: 12, cols: 12, grid: hexagonal, threshold_quantile: 0.99}
  - {use: evaluate.map}
  - {use: evaluate.classification}
