"""A local plugin with readers that make up classic problems. No row here was observed anywhere."""

from itertools import product
from typing import Literal

import numpy as np
from pydantic import Field, NonNegativeInt, PositiveInt

from nnflow import hookimpl
from nnflow.contract import TEST, TRAIN, Categories, Context, Ints, Reader, Table

YES_NO = ("no", "yes")
RESTAURANT = {
    **dict.fromkeys(("Alt", "Bar", "Fri", "Hun", "Rain", "Res"), YES_NO),
    "Pat": ("None", "Some", "Full"),
    "Price": ("$", "$$", "$$$"),
    "Type": ("French", "Italian", "Thai", "Burger"),
    "Est": ("0-10", "10-30", "30-60", ">60"),
}


class Cases(Reader):
    """A problem with a finite list of cases."""

    rows: PositiveInt | None = Field(
        default=None, description="Draw so many different cases at random; by default all."
    )
    draw: NonNegativeInt = Field(default=0, description="Another number gives other cases.")

    def cases(self, sizes: list[int]) -> Ints:
        """One row for each combination of attributes with so many values."""
        every = np.array(list(product(*map(range, sizes))))
        if self.rows is None:
            return every
        return np.random.default_rng(self.draw).permutation(every)[: self.rows]


class Restaurant(Cases):
    """Whether to wait for a table (Russell and Norvig).

    {use: puzzles.restaurant, rows: 100}
    """

    def read(self, ctx: Context) -> Table:
        codes = self.cases([len(labels) for labels in RESTAURANT.values()]).T
        alt, bar, fri, hun, rain, res = codes[:6] == 1
        patrons, _, _, estimate = codes[6:]
        when_full = np.choose(
            estimate, [True, ~(hun & alt & ~rain), np.where(alt, fri, res | bar), False]
        )
        waits = np.choose(patrons, [False, True, when_full])
        columns = dict(zip(RESTAURANT, map(Categories, codes, RESTAURANT.values()), strict=True))
        return Table.of({**columns, "wait": Categories(waits.astype(int), YES_NO)}, target="wait")


class Majority(Cases):
    """Whether more than half of the bits are on.

    {use: puzzles.majority, bits: 11}
    """

    bits: int = Field(default=11, ge=1, le=20, description="The number of inputs.")

    def answers(self, on: Ints) -> Ints:
        return (2 * on > self.bits).astype(int)

    def read(self, ctx: Context) -> Table:
        bits = self.cases([2] * self.bits)
        columns = {f"x{i}": bit.astype(float) for i, bit in enumerate(bits.T, 1)}
        answer = Categories(self.answers(bits.sum(axis=1)), YES_NO)
        return Table.of({**columns, "answer": answer}, target="answer")


class Parity(Majority):
    """Whether an odd number of the bits are on. With two bits it is XOR.

    {use: puzzles.parity, bits: 2}
    """

    def answers(self, on: Ints) -> Ints:
        return on % 2


class Stream(Reader):
    """Short series of random bits for training, and one long one for testing.

    {use: puzzles.stream, task: parity, series: 200, length: 8}
    """

    task: Literal["xor", "parity"] = Field(
        default="xor", description="The answer: this bit xor the last, or the parity of all so far."
    )
    series: PositiveInt = Field(default=200, description="How many training series.")
    length: PositiveInt = Field(default=8, description="The bits in each.")
    test_length: PositiveInt = Field(default=1000, description="The bits in the test series.")
    draw: NonNegativeInt = Field(default=0, description="Another number gives other bits.")

    def read(self, ctx: Context) -> Table:
        rng, lengths = (
            np.random.default_rng(self.draw),
            [*[self.length] * self.series, self.test_length],
        )
        streams = [rng.integers(2, size=length) for length in lengths]
        sums = [np.diff(s, prepend=0) if self.task == "xor" else s.cumsum() for s in streams]
        series = np.repeat(np.arange(len(lengths)), lengths)
        columns = {
            "series": Categories.of_numbers(series),
            "step": np.concatenate([np.arange(length) for length in lengths]),
            "bit": np.concatenate(streams).astype(float),
            "answer": Categories(np.concatenate(sums) % 2, YES_NO),
        }
        table = Table.of(columns, series="series", time="step", target="answer")
        return table.with_split(np.where(series < self.series, TRAIN, TEST))


@hookimpl
def nnflow_stages() -> dict[str, type[Reader]]:
    readers = Restaurant, Majority, Parity, Stream
    return {f"puzzles.{reader.__name__.lower()}": reader for reader in readers}
