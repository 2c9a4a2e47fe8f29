# A network learns iris from fuzzy labels, and a few IF-THEN rules say what it learned.
#   nnflow show pipelines/rules.yaml explain --state     lists the rules
stages:
  - {use: read.csv, path: data/iris.csv, target: species}
  - {use: split.random, validation: 0.15, test: 0.2}
  - {use: encode.fuzzy, labels: [tiny, small, medium, large, huge]}
  - {id: net, use: train.bpn, hidden: [8]}
  - {use: evaluate.classification}
  - {use: explain.rules, max_rules: 10}         # `agreement` is with the network, not the truth
