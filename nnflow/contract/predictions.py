"""The names of the columns that belong to a target T."""

from nnflow.contract.schema import Schema


def predicted(target: str) -> str:
    return f"{target}_predicted"


def probability(target: str) -> str:
    """A vector with one element for each class."""
    return f"{target}_probability"


def rejected(target: str) -> str:
    """True where the model declines to answer."""
    return f"{target}_rejected"


def actual(target: str) -> str:
    """An engine column: the target as it was read or derived, which predictions are scored on.

    The engine adds it beside the predictions. A stage that makes a target in other units than
    the user's, as a percent change is, declares and writes it too, and is then asked to `invert`.
    """
    return f"_actual[{target}]"


def baseline(target: str) -> str:
    """An engine column that the stage making a target may add: the forecast of no change."""
    return f"_baseline[{target}]"


def predicted_targets(schema: Schema) -> list[str]:
    """The targets that have predictions to score."""
    made = schema.names(role="prediction")
    stems = [name.removesuffix(predicted("")) for name in made if name.endswith(predicted(""))]
    return [target for target in stems if actual(target) in schema]
