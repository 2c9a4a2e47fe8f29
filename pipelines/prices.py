"""Synthetic share prices for stocks.yaml."""

import numpy as np
from pydantic import Field

from nnflow import Context, Reader, Table, hookimpl


class RandomWalk(Reader):
    """Closing prices on weekdays, each a random percentage away from the one before.

    Nothing in the past tells where they go next, so a forecast with a real edge has a leak.

        {use: prices.random_walk, stocks: 5, days: 1000}
    """

    stocks: int = Field(default=5, ge=1, le=1000, description="How many series.")
    days: int = Field(default=1000, ge=2, le=10_000, description="The length of each.")

    def read(self, ctx: Context) -> Table:
        moves = ctx.rng.normal(0, 0.015, (self.stocks, self.days))
        columns = {
            "date": np.tile(np.busday_offset("2015-01-05", np.arange(self.days)), self.stocks),
            "stock": np.repeat([f"S{i + 1}" for i in range(self.stocks)], self.days),
            "close": (200 * np.cumprod(1 + moves, axis=1)).round(2).ravel(),
        }
        return Table.of(columns, time="date", series="stock")


@hookimpl
def nnflow_stages() -> dict[str, type[Reader]]:
    return {"prices.random_walk": RandomWalk}
