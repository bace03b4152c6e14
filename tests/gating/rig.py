"""A project folder with small targets in it, and the command line run there on a few sessions."""

import json
from pathlib import Path

import msgspec
import pytest
from click.testing import CliRunner

from distil.cli import main
from distil.contract.engine.search import plans
from distil.shapes.models import models_of
from distil.shapes.payload import Payload
from distil.shapes.script import Act, Script, Step
from distil.wire.api import Api

TARGETS = """
import json


def _results(request):
    contents = [message.get("content") for message in request.get("messages", [])]
    blocks = [block for content in contents if isinstance(content, list) for block in content]
    return [block for block in blocks if block.get("type") == "tool_result"]


def _age(request):
    for block in _results(request)[:-1]:
        block["content"] = "[old]"
    return request


def relay(request: dict):
    return request


def sliding(request: dict):
    return _age(request)


def ages_after_an_image(request: dict):
    return _age(request) if '"image"' in json.dumps(request["messages"]) else request


def ages_after_an_error(request: dict):
    return _age(request) if any(block.get("is_error") for block in _results(request)) else request


def ages_after_either(request: dict):
    return ages_after_an_error(ages_after_an_image(request))


def sliding_and_drops_tools(request: dict):
    if len(request["messages"]) > 6:
        request["tools"] = request["tools"][:-1]
    return _age(request)
"""


def script(api, *acts):
    steps = tuple(Step(act, payload=Payload(size=4_000, seed=at)) for at, act in enumerate(acts))
    return Script(Api(api), models_of(Api(api))[0].name, steps)


def few_scripts(apis, **_):
    sessions = [(Act.TOOL, middle, Act.TOOL, Act.TOOL) for middle in (Act.TOOL, Act.IMAGE, Act.FAILING_TOOL)]
    return [script(api, *acts) for acts in sessions for api in apis]


class Project:
    def __init__(self, folder, monkeypatch):
        self.folder = folder
        monkeypatch.chdir(folder)
        monkeypatch.syspath_prepend(folder)  # So that what a target adds to the path is undone.
        monkeypatch.delenv("GITHUB_STEP_SUMMARY", raising=False)
        monkeypatch.setattr(plans, "covering", few_scripts)
        self.write("targets.py", TARGETS)

    def write(self, name, text):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding="utf-8")
        return path

    def save(self, name, *acts):
        steps = msgspec.to_builtins(script("anthropic", *acts))
        return self.write(name, json.dumps({"distil_script": 1, "script": steps})).name

    def run(self, *words):
        return CliRunner().invoke(main, words, catch_exceptions=False)

    def validate(self, target, *words, api="anthropic"):
        return self.run(
            "validate", "--target", f"targets.py:{target}", "--api", api, "--sessions", "0", *words
        )

    def report(self, name="out.json"):
        return json.loads(Path(name).read_text())


@pytest.fixture
def project(tmp_path, monkeypatch):
    return Project(tmp_path, monkeypatch)
