# A million pixels are too many inputs for a few examples. Three ways to get by with hundreds.
# The pictures are synthetic: weld_pictures.py draws them. For real ones in the folders
# welds/accept and welds/reject, start with {use: read.images, path: welds}.
plugins: [weld_pictures.py]
stages:
  - {id: read, use: welds.pictures, count: 160}
  - {use: split.random, validation: 0.15, test: 0.25}

  # Tiles keep where things are.
  - {id: tiles, use: image.tile, size: 100}
  - {use: scale.standard}
  - {id: by_tiles, use: train.bpn, hidden: [16]}
  - {id: tiles_score, use: evaluate.classification}

  # Magnitudes keep how coarse things are, wherever they lie.
  - {id: spectrum, use: image.fft, from: split, keep: 40, as: log}
  - {use: scale.standard}
  - {id: by_spectrum, use: train.bpn, hidden: [16]}
  - {id: spectrum_score, use: evaluate.classification}

  - {use: join.columns, from: [tiles, spectrum]}
  - {use: scale.standard}
  - {id: by_both, use: train.bpn, hidden: [16]}
  - {id: both_score, use: evaluate.classification}
