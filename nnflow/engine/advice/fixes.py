"""The spec lines that advice ends with. Each comes after a sentence that says where it goes."""

import json
import re
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

from nnflow.contract import Column, NnflowError, Schema, Selector
from nnflow.engine.advice.lesson import Lesson
from nnflow.engine.step import Step, plan_step
from nnflow.spec.loader import Declared

_PLAIN = re.compile(r"(?!(?i:true|false|null)$)[A-Za-z_][\w.-]*")


def yaml(value: Any) -> str:
    """On one line."""
    if isinstance(value, Mapping):
        return "{" + ", ".join(f"{key}: {yaml(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(yaml, value))}]"
    plain = isinstance(value, str) and _PLAIN.fullmatch(value)
    return value if plain else json.dumps(value, ensure_ascii=False)


def setting(aim: str, step: Step, options: Mapping[str, Any]) -> str:
    lines = "".join(f"\n  {key}: {yaml(value)}" for key, value in options.items())
    return f'{aim}, set in stage "{step.node.id}":{lines}'


def adding(aim: str, lesson: Lesson, before: Step, use: str, **options: Any) -> str:
    stage: dict[str, Any] = {"use": use}
    named = {parent for declared in lesson.spec.stages for parent in declared.parents or ()}
    if any(name.startswith(use.partition(".")[0]) for name in named):
        # A default id would renumber the later stages of its family, which `from` relies on.
        stage = {"id": f"before-{before.node.id}"} | stage
    where = f'{aim}, add before stage "{before.node.id}"'
    if parents := _declared(lesson, before).parents:
        stage["from"], where = parents[0], f"{where}, and take `from` out of that stage"
    return f"{where}:\n  - {yaml(stage | options)}"


def silencing(aim: str, lesson: Lesson, code: str) -> str:
    return f"{aim}, put at the top of the spec:\n  silence: {yaml([*lesson.spec.silence, code])}"


def remedy(aim: str, lesson: Lesson, code: str) -> str | None:
    """The first change of options that the trainer proposes."""
    options = next(iter(lesson.trainer.remedies(code)), None)
    return setting(aim, lesson.step, options) if options else None


def leaving_out(lesson: Lesson, names: list[str], code: str) -> str:
    """In the reader if that is enough, and else in the trainer."""
    aim = f"To leave {'them' if names[1:] else 'it'} out"
    forms = [column.name for name in names for column in lesson.forms[name]]
    if set(lesson.trainer.columns) <= set(forms):
        return silencing("There is no other input. If none can be found", lesson, code)
    reader = lesson.sample.reader
    ignore, inputs = (getattr(reader.node.stage, option, None) for option in ("ignore", "inputs"))
    if (
        isinstance(ignore, Selector)
        and isinstance(inputs, Selector)
        and isinstance(ignore.plain(), list)
        and all(lesson.origin_of(name).step.node.id == reader.node.id for name in names)
        and (trainer := _replanned(lesson, reader, reader.schema.with_role(names, "meta")))
        and set(trainer.stage.named()).isdisjoint(forms)
    ):
        if set(names).isdisjoint(inputs):
            return setting(aim, reader, {"ignore": [*ignore, *names]})
        if set(names) <= set(inputs):
            return setting(aim, reader, {"inputs": [name for name in inputs if name not in names]})
    own = chosen_inputs(lesson)
    narrowed = replace(own, exclude=(*own.exclude, *forms))
    return setting(aim, lesson.step, {"columns": narrowed.plain()})


def chosen_inputs(lesson: Lesson) -> Selector:
    """The trainer's `columns` as the spec has them."""
    return dict(lesson.step.node.stage)["columns"]


def encoding(aim: str, lesson: Lesson, names: list[str]) -> str:
    """One-hot codes, made before the numbers are scaled if the stages between allow that."""
    before = earliest(lesson, [step for name in names for step in lesson.origin_of(name).hops])
    parent = before.parents[0]
    if all(name in parent.schema for name in names):
        coded = {name: Column(name, "vector", code="onehot") for name in names}
        if _replanned(lesson, parent, Schema(parent.schema.columns | coded)):
            return adding(aim, lesson, before, "encode.onehot", columns=names)
    given = [c.name for name in names for c in lesson.forms[name] if c.kind == "number"]
    return adding(aim, lesson, lesson.step, "encode.onehot", columns=given)


def after_split(lesson: Lesson) -> list[Step]:
    """The steps before which a stage that learns may go."""
    later = lesson.chain[lesson.chain.index(lesson.sample.split) + 1 :]
    return [step for step in later if len(step.parents) == 1]


def earliest(lesson: Lesson, steps: Iterable[Step]) -> Step:
    """The first of `steps` that follows the split and any look ahead; else the trainer."""
    wanted, found = {step.node.id for step in steps}, lesson.step
    for step in reversed(after_split(lesson)):
        if step.stage.row_use == "future":
            break
        found = step if step.node.id in wanted else found
    return found


def _declared(lesson: Lesson, step: Step) -> Declared:
    return next(declared for declared in lesson.spec.stages if declared.id == step.node.id)


def _replanned(lesson: Lesson, changed: Step, schema: Schema) -> Step | None:
    """The trainer as it would be if `changed` gave `schema`; None if that would be an error."""
    steps = {changed.node.id: replace(changed, schema=schema)}
    try:
        for step in lesson.step.lineage():
            if step.node.id not in steps and any(p.node.id in steps for p in step.parents):
                parents = [steps.get(parent.node.id, parent) for parent in step.parents]
                steps[step.node.id] = plan_step(step.node, parents, strict=True)
    except NnflowError:
        return None
    return steps[lesson.step.node.id]
