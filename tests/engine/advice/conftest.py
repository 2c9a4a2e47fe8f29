import json
import logging
import re

import pytest
from ruamel.yaml import YAML

import nnflow
from nnflow.spec.document import Item
from nnflow.spec.overrides import stage_ids


@pytest.fixture(autouse=True)
def _no_rule_fails(caplog, request):
    """Advice hides its own failures, which would let a test of silence pass for no reason."""
    caplog.set_level(logging.DEBUG, "nnflow.advice")
    yield
    failures = [r.exc_text for r in caplog.get_records("call") if r.name == "nnflow.advice"]
    assert bool(failures) == ("failure" in request.node.name), failures


def follow(path, message):
    """Edit a spec as the message says."""
    spec = YAML(typ="safe").load(path)
    sentence, lines = message.split("\n", 2)[1:]
    pasted = YAML(typ="safe").load(lines)
    if "at the top of the spec" in sentence:
        spec |= pasted
    else:
        ids = stage_ids(Item.of(spec["stages"], "spec").value)
        place = ids.index(re.search(r'stage "(.+?)"', sentence)[1])
        if "take `from` out" in sentence:
            del spec["stages"][place]["from"]
        if "add before" in sentence:
            spec["stages"][place:place] = pasted
        else:
            spec["stages"][place] |= pasted
    path.write_text(json.dumps(spec))


@pytest.fixture
def codes(write_spec):
    """The codes that `check` gives a spec, or with `trained`, that `run` does."""

    def found(*arguments, trained=False, **options):
        command = nnflow.run if trained else nnflow.check
        return [item["code"] for item in command(write_spec(*arguments, **options)).advice]

    return found


@pytest.fixture
def advised(write_spec):
    """The one item of a code, once its fix has been seen to run and to end it."""

    def item(code, *arguments, trained=False, **options):
        path = write_spec(*arguments, **options)
        checked = [item for item in nnflow.check(path).advice if item["code"] == code]
        [found] = [item for item in nnflow.run(path).advice if item["code"] == code]
        assert checked == ([] if trained else [found])
        follow(path, found["message"])
        assert code not in [item["code"] for item in nnflow.run(path).advice]
        return found

    return item
