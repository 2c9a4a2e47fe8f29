# A Jordan network feeds its answer back. Trained on series of 8 bits, it keeps their running
# parity through a test series of 1,000.
plugins: [puzzles.py]                           # the data is synthetic, made by this local plugin
stages:
  - {use: puzzles.stream, task: parity, length: 8, test_length: 1000}
  - {id: net, use: train.recurrent, kind: jordan, epochs: 100}
  - {use: evaluate.classification}
