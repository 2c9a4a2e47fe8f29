# The month as one number, against the month as twelve units. The same small network learns from
# each. Sales jump from month to month, so a number that calls March and April alike misleads it,
# and the first branch gets the advice `month-as-number`.
plugins: [madeup.py]                            # the data is synthetic, made by this local plugin
stages:
  - {use: madeup.widgets}
  - {use: split.random}

  - {use: scale.standard}
  - {id: number, use: train.bpn, hidden: [8]}
  - {id: as-number, use: evaluate.regression}

  - {use: encode.onehot, from: split, columns: month}
  - {use: scale.standard}                       # the price; codes are left as they are
  - {id: units, use: train.bpn, hidden: [8]}
  - {id: as-units, use: evaluate.regression}
