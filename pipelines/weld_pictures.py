"""Synthetic radiographs for welds.yaml: a bright bead on a plate, with or without a flaw."""

from io import BytesIO

import numpy as np
import pyarrow as pa
from PIL import Image
from pydantic import Field

from nnflow import Reader, Table, hookimpl

SIDE = 1000
# The weld is smooth, so it is drawn small; only the grain of the film needs every pixel.
Y, X = np.mgrid[0:1:125j, 0:1:125j]


def weld(rng, flaw):
    middle, width = 0.5 + rng.normal(0, 0.005), rng.normal(0.1, 0.003)
    near = np.exp(-(((X - rng.uniform(0.15, 0.85)) / 0.09) ** 2))
    if flaw == "undercut":
        width = width * (1 - rng.uniform(0.3, 0.6) * near)
    bead = np.exp(-(((Y - middle) / width) ** 4))
    bead *= 1 + 0.04 * np.sin(150 * X + rng.uniform(0, 7))
    if flaw == "void":
        bead *= 1 - rng.uniform(0.4, 0.8) * near * np.exp(-(((Y - middle) / 0.05) ** 2))
    return rng.normal(70, 2) + rng.normal(120, 3) * bead


class Welds(Reader):
    """1000x1000 JPEGs of welds, half of which have a flaw."""

    count: int = Field(default=160, gt=0, description="The number of pictures.")

    def read(self, ctx):
        rng = ctx.rng
        grain = rng.integers(0, 12, (2 * SIDE, SIDE), np.uint8)
        flaws = np.resize([None, "undercut", None, "void"], self.count)
        files = []
        for done, flaw in enumerate(flaws):
            ctx.progress(done, self.count)
            small = weld(rng, flaw).clip(0, 240).astype(np.uint8)
            pixels = small.repeat(8, axis=1).repeat(8, axis=0) + grain[rng.integers(SIDE) :][:SIDE]
            file = BytesIO()
            Image.fromarray(pixels).save(file, "JPEG", quality=60)
            files.append(file.getvalue())
        labels = np.array(["reject" if flaw else "accept" for flaw in flaws])
        return Table.of({"image": pa.array(files), "label": labels}, target="label")


@hookimpl
def nnflow_stages():
    return {"welds.pictures": Welds}
