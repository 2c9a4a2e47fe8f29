# The tiling algorithm adds units and layers until it has the parity of every 8-bit pattern right.
#   nnflow show pipelines/tiling.yaml net --state     lists the layers and their falling errors
plugins: [puzzles.py]                           # the data is synthetic, made by this local plugin
stages:
  - {use: puzzles.parity, bits: 8}              # with no split, every row is a training row
  - {id: net, use: train.tiling}
  - {use: evaluate.classification}
