# An Elman network forecasts next year's sunspots from this year's alone. Its memory does the work
# of a window.
stages:
  - {use: read.csv, path: data/sunspots.csv, time: year}
  - {use: split.time, validation: 0.15, test: 0.2}
  - {use: time.lead, columns: sunspots}
  - {use: scale.standard}
  - {id: net, use: train.recurrent, kind: elman, hidden: 8}
  - {use: evaluate.regression}                  # the baseline is "the same as this year"
