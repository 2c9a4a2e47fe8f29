# NEAT starts with no hidden node and evolves a network for XOR.
#   nnflow show pipelines/neat.yaml net --state       lists the generations
plugins: [puzzles.py]                           # the data is synthetic, made by this local plugin
stages:
  - {use: puzzles.parity, bits: 2}
  - {id: net, use: train.neat}
  - {use: evaluate.classification}
