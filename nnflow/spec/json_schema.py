"""The JSON Schema of a spec, for editors."""

import re
from collections.abc import Iterable
from inspect import cleandoc
from typing import Any

from pydantic.json_schema import GenerateJsonSchema, models_json_schema

from nnflow.contract import Selector
from nnflow.registry.catalogue import Entry
from nnflow.spec.model import Settings, SweepPlan, Wiring


class _Generator(GenerateJsonSchema):
    def encode_default(self, dft: Any) -> Any:
        return dft.plain() if isinstance(dft, Selector) else super().encode_default(dft)

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False


def options_schema(entry: Entry) -> dict[str, Any]:
    return entry.stage.model_json_schema(schema_generator=_Generator)


def spec_schema(entries: Iterable[Entry]) -> dict[str, Any]:
    entries = sorted(entries, key=lambda entry: entry.use)
    models: list[Any] = [SweepPlan, *(entry.stage for entry in entries)]
    references, shared = models_json_schema(
        [(model, "validation") for model in models], schema_generator=_Generator
    )
    names = {model: references[model, "validation"]["$ref"].rpartition("/")[2] for model in models}
    parts = shared["$defs"]
    wiring = Wiring.model_json_schema(schema_generator=_Generator)["properties"]
    wiring["from"]["anyOf"].append({"type": "string"})
    stages = {}
    for entry in entries:
        own = parts[names[entry.stage]]
        about = cleandoc(entry.stage.__doc__ or "")
        options = {name: _lenient(option) for name, option in own["properties"].items()}
        options |= {"use": {"description": about}, "id": True, "from": True}
        stages[entry.use] = own | {"title": entry.use, "properties": options}
    # A name of any other family may come from a local plugin, which an editor cannot know.
    families = "|".join(sorted({re.escape(use.partition(".")[0]) for use in stages}))
    uses = [{"enum": list(stages)}, {"not": {"pattern": rf"^({families})\."}}]
    stage = {
        "type": "object",
        "required": ["use"],
        "properties": wiring | {"use": wiring["use"] | {"anyOf": uses}},
        "allOf": [
            {
                "if": {"properties": {"use": {"const": use}}, "required": ["use"]},
                "then": {"$ref": f"#/$defs/{use}"},
            }
            for use in stages
        ],
    }
    schema = Settings.model_json_schema(schema_generator=_Generator)
    schema["properties"]["stages"]["items"] = stage
    for name in ("plugins", "silence"):
        schema["properties"][name] = _lenient(schema["properties"][name])
    schema["properties"]["sweep"] = references[SweepPlan, "validation"]
    named = {names[entry.stage] for entry in entries}
    rest = {name: part for name, part in parts.items() if name not in named}
    heading = {"$schema": _Generator.schema_dialect, **schema, "title": "nnflow spec"}
    return heading | {"$defs": stages | rest}


def _lenient(option: dict[str, Any]) -> Any:
    """As the loader is: one value will do for a list, and a number for text."""
    if "anyOf" in option:
        return option | {"anyOf": list(map(_lenient, option["anyOf"]))}
    if option.get("type") == "array" and isinstance(option.get("items"), dict):
        about = {key: option[key] for key in ("description", "default") if key in option}
        item = _lenient(option["items"])
        listed = {key: value for key, value in option.items() if key not in about}
        return about | {"anyOf": [listed | {"items": item}, item]}
    return option | {"type": ["string", "number"]} if option.get("type") == "string" else option
