"""train.bpn on nine Proben1 problems, against the published errors (Prechelt 1994).

The protocol is the paper's: full-batch RPROP, squared error, the weights of the best validation
epoch, and the split that each file gives. A mean of five seeds should be at most two deviations
above the published mean.
"""

import sys

import numpy as np
from measure import DATA

from nnflow.contract import Block, Categories, Context, Examples, Table
from nnflow.stages.train.bpn import Bpn

# Hidden units; the mean and deviation of the test classification error, in percent.
PUBLISHED = {
    "cancer1": ([4, 2], 1.38, 0.49),
    "card1": ([32], 14.05, 1.03),
    "diabetes1": ([32], 24.10, 1.91),
    "gene1": ([4, 2], 16.67, 3.75),
    "glass1": ([16, 8], 32.70, 5.34),
    "heart1": ([32], 19.72, 0.96),
    "horse1": ([16, 8], 29.19, 2.62),
    "soybean2": ([32], 5.14, 1.05),
    "thyroid1": ([16, 8], 2.38, 0.35),
}


def problem(name: str) -> list[Examples]:
    """The training, validation and test examples."""
    lines = (DATA / "proben1" / name[:-1] / f"{name}.dt").read_text().splitlines()
    bits, reals, _, _, train, validation, _ = (int(line.split("=")[1]) for line in lines[:7])
    inputs, outputs = np.hsplit(np.loadtxt(lines[7:]), [bits + reals])
    table = Table.of({"x": inputs, "y": Categories.of_numbers(outputs.argmax(1))}, target="y")
    examples = Examples.of(table, ["x"], [Block.of(table, "y")])
    return [examples.take(p) for p in np.split(np.arange(len(table)), [train, train + validation])]


def error(name: str, seeds: int = 5) -> float:
    train, validation, test = problem(name)
    stage = Bpn(hidden=PUBLISHED[name][0], activation="tanh", output="linear", optimizer="rprop")
    models = [stage.learn(train, validation, Context(seed=seed)) for seed in range(seeds)]
    answers = [stage.outputs(test.inputs, model).argmax(1) for model in models]
    return 100 * float(np.mean(answers != test.targets.argmax(1)))


def main() -> int:
    print("| Set | nnflow | Published | Within two deviations |\n|---|---|---|---|")
    missed = 0
    for name, (_, mean, deviation) in PUBLISHED.items():
        found = error(name)
        missed += (over := found > mean + 2 * deviation)
        print(
            f"| {name} | {found:.2f} | {mean:.2f} ± {deviation:.2f} | {'no' if over else 'yes'} |"
        )
    return min(missed, 1)


if __name__ == "__main__":
    sys.exit(main())
