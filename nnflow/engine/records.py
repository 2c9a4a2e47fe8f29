"""What the history says: why a stage runs again, and how two runs differ."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import islice
from typing import Any

from nnflow.contract import SpecError
from nnflow.engine.keys import differences, provenance
from nnflow.engine.node import Node, option_values
from nnflow.store.history import History

_LOOK_BACK = 20  # runs
_FIRST = "first run"

Record = dict[str, Any]


class Reasons:
    """Compares a key with the one that the stage of that id had in its latest run."""

    def __init__(self, history: History) -> None:
        self._records: Iterator[Record] = islice(history.newest_first(), _LOOK_BACK)
        self._keys: dict[str, Any] = {}

    def __call__(self, name: str, key: Mapping[str, Any], inputs: Sequence[str]) -> str:
        if (last := self._last(name)) is None:
            return _FIRST
        return "; ".join(differences(last, key, inputs)) or "no longer in the cache"

    def of_options(self, name: str, node: Node) -> str:
        """Why a stage would run whatever its input turns out to be; empty if it might not."""
        if (last := self._last(name)) is None:
            return _FIRST
        own = {"stage": node.entry.use, "options": option_values(node.stage), "seed": node.seed}
        return "; ".join(differences(last, last | own | provenance(node), ()))

    def _last(self, name: str) -> Any:
        while name not in self._keys and (record := next(self._records, None)):
            self._keys = {
                stage["id"]: stage["key"] for stage in record.get("stages", ())
            } | self._keys
        return self._keys.get(name)


def pick(history: History, numbers: Sequence[int]) -> tuple[Record, Record]:
    """Two runs by number; one and the latest; or by default the last two."""
    records: dict[Any, Record] = {record["run"]: record for record in history.newest_first()}
    if len(records) < 2 and len(numbers) < 2:
        raise SpecError(f"There are not two runs to compare: the history has {len(records)}.")
    if len(numbers) > 2:
        raise SpecError("Give at most two runs.")
    first, second = [*numbers, len(records)][:2] if numbers else (len(records) - 1, len(records))
    for number in (first, second):
        if number not in records:
            raise SpecError(f"There is no run {number}: the history has {len(records)}.")
        if cause := records[number].get("unreadable"):
            raise SpecError(f"The record of run {number} is {cause}.")
    return records[first], records[second]


def compare(old: Record, new: Record) -> Record:
    """`stages`, each with its `changes`, and `metrics`, each with its `old` and `new` value."""
    then, now = ({stage["id"]: stage for stage in record["stages"]} for record in (old, new))
    stages = []
    for name in now | then:
        if name not in then or name not in now:
            changes = [f"only in run {(new if name in now else old)['run']}"]
        else:
            changes = differences(then[name]["key"], now[name]["key"], now[name]["from"])
            same = all(then[name][part] == now[name][part] for part in ("digest", "state"))
            if changes or not same:
                changes.append("same result" if same else "different result")
        if changes:
            stages.append({"id": name, "changes": changes})
    metrics: dict[tuple[Any, ...], Record] = {}
    for side, record in (("new", new), ("old", old)):
        for metric in record["metrics"]:
            about = {part: value for part, value in metric.items() if part != "value"}
            blank = about | {"old": None, "new": None}
            metrics.setdefault(tuple(about.values()), blank)[side] = metric["value"]
    return {"runs": [old["run"], new["run"]], "stages": stages, "metrics": list(metrics.values())}
