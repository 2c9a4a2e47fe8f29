"""Changing a spec from outside: `--set net.hidden=[32]`, and each point of a sweep."""

from collections.abc import Iterable, Mapping
from dataclasses import replace

from nnflow.contract import SpecError, suggest
from nnflow.spec.document import Item, parse
from nnflow.spec.model import Settings
from nnflow.spec.problems import Problems


def parse_assignments(assignments: Iterable[str]) -> dict[str, Item]:
    """`KEY=VALUE` texts, with each value read as YAML."""
    problems, changes = Problems(), {}
    for assignment in assignments:
        key, _, value = assignment.partition("=")
        if not key.strip() or not value.strip():
            raise SpecError(f"--set {assignment}\n  Write KEY=VALUE, as in net.hidden=[32].")
        changes[key.strip()] = parse(value, f"--set {assignment}", problems, lines=False)
    problems.raise_any()
    return changes


def stage_ids(stages: list[Item]) -> list[str]:
    """Each stage's own id, or else its family, numbered from the second on."""
    given = [_text(stage, "id") for stage in stages]
    taken, ids = set(given), []
    for stage, own in zip(stages, given, strict=True):
        family = _text(stage, "use").partition(".")[0] or "stage"
        name, number = own or family, 1
        while not own and name in taken:
            number += 1
            name = f"{family}-{number}"
        taken.add(name)
        ids.append(name)
    return ids


def _text(stage: Item, key: str) -> str:
    item = stage.value.get(key) if isinstance(stage.value, dict) else None
    return (
        ""
        if item is None or isinstance(item.value, dict | list | None)
        else item.text or str(item.value)
    )


def override(root: Item, changes: Mapping[str, Item], problems: Problems) -> Item:
    """A key is `seed`, `id.option`, `id.option.key`, or an id alone for a whole stage."""
    listed = root.value.get("stages")
    if not changes or listed is None or not isinstance(listed.value, list):
        return root
    stages, ids = list(listed.value), stage_ids(listed.value)
    # Whole stages first, so that `net.rate` applies to whichever stage `net` becomes.
    for key, value in sorted(changes.items(), key=lambda change: "." in change[0]):
        name, *path = key.split(".", 2 if key.startswith("sweep.grid.") else -1)
        if name in ids and (path or isinstance(value.value, dict)):
            place = ids.index(name)
            old = stages[place]
            stages[place] = _with(old, path, value) if path else _in_place_of(old, name, value)
        elif name in Settings.model_fields and name != "stages":
            root = _with(root, [name, *path], value)
        elif name in ids:
            problems.add(value.where, f'"{name}" is a stage. Name an option: {name}.OPTION.')
        else:
            problems.add(
                value.where, f'There is no stage "{name}". {suggest(name, [*ids, "seed"])}'
            )
    return root.with_entries({"stages": replace(listed, value=stages)})


def _in_place_of(old: Item, name: str, new: Item) -> Item:
    inherited = ("from",) if "use" in new.value else ("use", "from")
    kept = {key: old.value[key] for key in inherited if key in (old.value or ())}
    return replace(new, value={"id": Item(name, new.where), **kept, **new.value})


def _with(item: Item, path: list[str], value: Item) -> Item:
    if not path:
        return value
    entries = item.value if isinstance(item.value, dict) else {}
    inner = _with(entries.get(path[0], Item({}, value.where)), path[1:], value)
    return replace(item, value={**entries, path[0]: inner})
