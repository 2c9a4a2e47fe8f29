# How late will a flight from New York arrive? flights_script.py does the same with scikit-learn.
stages:
  - use: read.csv
    path: flights.csv
    target: arr_delay
    inputs: [month, day, sched_dep_time, dep_delay, sched_arr_time, air_time, distance,
             carrier, origin, dest]
  - {use: split.random, validation: 0, test: 0.2}
  - {use: impute.mean}
  - {use: scale.standard}
  - {use: encode.onehot}
  - {use: train.bpn, hidden: [64], batch: 200, rate: 0.001, epochs: 10, patience: null,
     weight_decay: 0}
  - {use: evaluate.regression}
