"""A local plugin that makes up data for the examples of representation. None of it is real."""

from collections.abc import Iterator

import numpy as np
from pydantic import Field, NonNegativeInt, PositiveInt

from nnflow import hookimpl
from nnflow.contract import Categories, Context, Reader, Table

# Widgets sell at Easter, before the summer holidays, as school starts and at Christmas.
MONTHLY_SALES = np.array([60, 55, 80, 150, 90, 140, 70, 65, 160, 85, 110, 220])
MEDIAN_WAGES = {1960: 100, 1970: 180, 1980: 330, 1990: 520, 2000: 760}
ROWS = [(0, 1, 2), (3, 4, 5), (6, 7, 8)]
LINES = [*ROWS, *zip(*ROWS, strict=True), (0, 4, 8), (2, 4, 6)]


class Drawn(Reader):
    rows: PositiveInt = Field(default=1200, le=10_000_000, description="How many rows to make.")
    draw: NonNegativeInt = Field(default=0, description="Another number gives other rows.")


class Widgets(Drawn):
    """A shop's monthly sales of widgets, which follow the season and the price.

    Noise with a deviation of 8 is added, so no model can have a lower RMSE for long.

        {use: madeup.widgets, rows: 1200}
    """

    def read(self, ctx: Context) -> Table:
        rng = np.random.default_rng(self.draw)
        month, price = np.arange(self.rows) % 12, rng.uniform(8, 12, self.rows).round(2)
        sales = rng.normal(MONTHLY_SALES[month] * 10 / price, 8).round()
        return Table.of({"month": month + 1.0, "price": price, "sales": sales}, target="sales")


class Wages(Drawn):
    """Weekly wages over five decades, and whether the earner owns a home.

    That depends, with some luck, on how the wage compares with others of its decade.

        {use: madeup.wages, rows: 1200}
    """

    def read(self, ctx: Context) -> Table:
        rng = np.random.default_rng(self.draw)
        decade, median = rng.choice(list(MEDIAN_WAGES.items()), self.rows).T
        standing = rng.normal(size=self.rows)
        owns = standing + rng.normal(0, 0.3, self.rows) > 0
        columns = {
            "decade": Categories.of_numbers(decade),
            "wage": (median * np.exp(0.4 * standing)).round(),
            "owns_home": Categories(owns.astype(int), ["no", "yes"]),
        }
        return Table.of(columns, target="owns_home")


class TicTacToe(Reader):
    """The 958 boards on which a game of tic-tac-toe can end, and whether X has won.

    X moves first. The squares are `a1` to `c3`.

        {use: madeup.tictactoe}
    """

    def read(self, ctx: Context) -> Table:
        boards = sorted(endings())
        columns = {
            f"{'abc'[i % 3]}{i // 3 + 1}": Categories.of(
                [board[i].replace(".", "empty") for board in boards]
            )
            for i in range(9)
        }
        wins = Categories.of(["yes" if has_won(board, "X") else "no" for board in boards])
        return Table.of({**columns, "x_wins": wins}, target="x_wins")


def has_won(board: str, player: str) -> bool:
    return any(board[a] == board[b] == board[c] == player for a, b, c in LINES)


def endings() -> Iterator[str]:
    playing = {"." * 9}
    for player in "XOXOXOXOX":
        moved = {b[:i] + player + b[i + 1 :] for b in playing for i in range(9) if b[i] == "."}
        playing = {board for board in moved if "." in board and not has_won(board, player)}
        yield from moved - playing


@hookimpl
def nnflow_stages() -> dict[str, type[Reader]]:
    return {"madeup.widgets": Widgets, "madeup.wages": Wages, "madeup.tictactoe": TicTacToe}
