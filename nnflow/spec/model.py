"""The keys of a spec, outside its stages' options."""

from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field

_STRICT = ConfigDict(extra="forbid", frozen=True, defer_build=True)

AdviceCode = Literal[
    "code-as-number",
    "conflicts",
    "id-as-input",
    "month-as-number",
    "no-better-than-baseline",
    "overfitting",
    "saturated-target",
    "target-leak",
    "too-few-samples",
    "unbounded-target",
    "uncovered",
    "unscaled-input",
]


class SweepPlan(BaseModel):
    """What `nnflow sweep` tries. `nnflow run` ignores it."""

    model_config = _STRICT

    grid: dict[str, Annotated[list[Any], Field(min_length=1)]] = Field(
        default={}, description="For each `id.option`, or a stage's id, the values to try."
    )
    folds: int | None = Field(
        default=None, ge=2, description="Cross-validate with this many folds."
    )
    repeats: int = Field(default=1, ge=1, description="Train with this many seeds.")
    samples: int | None = Field(
        default=None, ge=1, description="Try only this many points of the grid, chosen at random."
    )
    metric: str | None = Field(
        default=None, description="What to rank by; by default the evaluator's first metric."
    )
    stage: str | None = Field(default=None, description="The evaluator, if there are several.")
    target: str | None = Field(
        default=None, description="The target to rank by; by default the mean of all."
    )


class Settings(BaseModel):
    """An nnflow pipeline."""

    model_config = _STRICT

    seed: int = Field(default=0, ge=0, description="Every random stream comes from this.")
    plugins: list[Path] = Field(default=[], description="Local plugin files.")
    silence: list[AdviceCode] = Field(default=[], description="The codes of advice not to give.")
    stages: list[Any] = Field(min_length=1, description="The stages, each a mapping with `use`.")
    sweep: Any = None


class Wiring(BaseModel):
    """The keys of a stage that belong to the engine."""

    model_config = _STRICT

    use: str = Field(description="The stage's name, such as `read.csv`.")
    id: str | None = Field(
        default=None,
        pattern=r"^[\w-]+$",
        description="Its name in this spec: letters, digits, `_` and `-`. By default its family.",
    )
    parents: list[str] | None = Field(
        default=None,
        alias="from",
        min_length=1,
        description="The id of its input, or a list of them. By default the stage above.",
    )


WIRING_KEYS = ("use", "id", "from")
