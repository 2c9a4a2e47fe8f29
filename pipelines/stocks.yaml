# Tomorrow's closing price from seven days of history, represented three ways. None of them beats
# "no change" by more than chance, and none should: these prices are a random walk. For real ones,
# start with {use: read.csv, path: FILE, time: date, series: stock, inputs: close}.
# The advice says as much: `no-better-than-baseline`.
plugins: [prices.py]                            # the data is synthetic, made by this local plugin
stages:
  - {use: prices.random_walk}
  - {use: split.time}

  # Prices, divided by a known maximum. The network must first learn to repeat today's.
  - {use: time.lead, columns: close}
  - {use: scale.divide, columns: [close, close_next], by: 1000}
  - {use: time.window, size: 7}
  - {id: price-net, use: train.bpn, hidden: [8]}
  - {id: price, use: evaluate.regression}

  # Percent changes, clipped. Here an output of 0 is "no change"; predictions are still prices.
  - {use: time.lead, from: split, columns: close, as: percent}
  - {use: time.change, as: percent}
  - {use: scale.clip, columns: [close, close_next], low: -5, high: 5}
  - {use: time.window, size: 7}
  - {id: percent-net, use: train.bpn, hidden: [8]}
  - {id: percent, use: evaluate.regression}

  # Only up or down. The baseline says that tomorrow moves as today did.
  - {use: time.lead, from: split, columns: close, as: direction}
  - {use: time.change}
  - {use: derive.formula, name: close, formula: close > 0}
  - {use: time.window, size: 7}
  - {id: direction-net, use: train.bpn, hidden: [8]}
  - {id: direction, use: evaluate.classification}
