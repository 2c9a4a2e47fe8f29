"""Synthetic frames for surveillance.yaml: one figure wanders in each quadrant of a yard."""

import numpy as np
from pydantic import Field

from nnflow import Reader, Table, Vector, hookimpl

QUADRANTS = {"NW": (0, 0), "NE": (0, 5), "SW": (5, 0), "SE": (5, 5)}
STEPS = {"north": (-1, 0), "east": (0, 1), "south": (1, 0), "west": (0, -1)}


class Frames(Reader):
    """Noisy 10x10 frames, and which way each figure has moved since the frame before."""

    count: int = Field(default=6000, gt=1, description="The number of frames.")

    def read(self, ctx):
        rng = ctx.rng
        yard = rng.uniform(20, 90, (10, 10))
        frames = yard + rng.normal(0, 10, (self.count, 10, 10))
        motion = np.zeros((self.count, len(QUADRANTS), len(STEPS)))
        steps = [*STEPS.values(), (0, 0)]
        for quadrant, (top, left) in enumerate(QUADRANTS.values()):
            y, x = 2, 2
            choices = rng.integers(len(steps), size=self.count).tolist()
            for frame, choice in enumerate(choices):
                down, right = steps[choice]
                if (down or right) and 0 <= y + down < 5 and 0 <= x + right < 5:
                    y, x = y + down, x + right
                    motion[frame, quadrant, choice] = 1
                frames[frame, top + y, left + x] = rng.uniform(170, 250)
        labels = [f"{quadrant} {step}" for quadrant in QUADRANTS for step in STEPS]
        columns = {
            "image": frames.clip(0, 255).astype(np.uint8),
            "motion": Vector(motion.reshape(self.count, -1), labels),
        }
        return Table.of(columns, target="motion")


@hookimpl
def nnflow_stages():
    return {"surveillance.frames": Frames}
