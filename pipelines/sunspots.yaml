# Next year's sunspot count from the last twelve, which cover one solar cycle. The baseline says
# "as this year". For the forecast of 2009:
#   nnflow predict pipelines/sunspots.yaml pipelines/data/sunspots.csv --last
stages:
  - {use: read.csv, path: data/sunspots.csv, time: year}
  - {use: split.time, validation: 0.15, test: 0.2}
  - {use: time.lead, columns: sunspots}         # the target sunspots_next
  - {use: scale.standard}
  - {use: time.window, size: 12}
  - {use: train.bpn, hidden: [8]}
  - {use: evaluate.regression}
