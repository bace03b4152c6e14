"""One pytest test for each clause and API."""

import inspect
import warnings
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple, NoReturn

import pytest

from distil.contract.clauses import prefix_stability
from distil.contract.clauses.registry import PROMISED, all_clauses, binding
from distil.contract.reports import wording
from distil.contract.reports.cases import Case, Outcome
from distil.contract.results.report import Report
from distil.run import checks
from distil.run.config import Config
from distil.run.config_tables import parsed
from distil.run.options import ValidateOptions
from distil.run.targets import NotServed
from distil.support.errors import INTERRUPTED, CannotJudge
from distil.support.text import for_a_log, printable, printable_lines
from distil.testing.sharing import once
from distil.testing.warnings import ChangedNothingWarning, StaleBaselineWarning
from distil.wire.api import Api

_NOT_HERE = {"jobs", "shard", "json", "junit", "html", "no_step_summary"}
_UNNAMED = "MODULE:NAME"
"""Stands in a command for a target that cannot be imported by name."""

_Result = Report | CannotJudge


def contract_tests(target: object = None, *, stateless: bool = False, **options: Any) -> Callable[..., None]:
    """A test for each clause and API. Assign it to a name that starts with `test_`.

    `target` is a function, a factory, a `Target` or "module:name". `options` are those of `distil validate`,
    such as `cmd`, `api`, `promise` and `baseline`; what they leave out comes from `[tool.distil]`.
    """
    if misplaced := _NOT_HERE.intersection(options):
        raise TypeError(f"contract_tests takes no {min(misplaced)}: pytest has its own options for that")

    @pytest.mark.distil
    def test_contract(distil_case: _Case, request: pytest.FixtureRequest) -> None:
        _judge(distil_case, distil_case.shared.result(distil_case.api, request))

    vars(test_contract)["distil_suite"] = _Suite(target, stateless, options)
    return test_contract


@dataclass(frozen=True)
class _Suite:
    target: object
    stateless: bool
    options: Mapping[str, Any]

    def parametrize(self, metafunc: pytest.Metafunc) -> None:
        try:
            options = self._options(metafunc.config)
        except CannotJudge as error:
            raise pytest.Collector.CollectError(f"distil: {printable_lines(str(error))}") from None
        shared = _Shared(metafunc.definition.nodeid, options)
        clauses = binding(PROMISED if options.is_reference else options.promises)
        cases = [_Case(shared, api, clause.id) for api in options.apis for clause in clauses]
        ids = [f"{api}-{clause}-{all_clauses()[clause].name.replace(' ', '_')}" for _, api, clause in cases]
        metafunc.parametrize("distil_case", cases, ids=ids)

    def _options(self, pytest_config: pytest.Config) -> ValidateOptions:
        root, is_named = pytest_config.rootpath, isinstance(self.target, str | None)
        options = {**self.options, "target": self.target if is_named else _name_of(self.target, root)}
        for name in ("seed", "sessions"):
            if (value := pytest_config.getoption(f"distil_{name}")) is not None:
                options[name] = value
        given = dict(
            parsed(key, value, ["validate"], root) for key, value in options.items() if value is not None
        )
        found = Config.find(root, "validate").options(ValidateOptions, given, root)
        return replace(
            found,
            loaded_target=None if is_named else self.target,
            stateless=self.stateless and not is_named,
            failures=root / found.failures,
            jobs=1,  # pytest has its own ways to split a run.
            shard=(0, 1),
        )


def _name_of(target: object, root: Path) -> str:
    """What `--target` would call it."""
    if not (inspect.isfunction(target) or inspect.isclass(target)) or "<" in target.__qualname__:
        return _UNNAMED
    module = inspect.getmodule(target)
    source = Path(getattr(module, "__file__", None) or "")
    is_loose = source.is_relative_to(root) and not source.with_name("__init__.py").exists()
    return f"{source.relative_to(root) if is_loose else target.__module__}:{target.__qualname__}"


@dataclass(eq=False)
class _Shared:
    """The runs behind one suite's tests: one for each API, made when a test first needs it."""

    name: str
    options: ValidateOptions
    results: dict[Api, _Result] = field(default_factory=dict)

    def result(self, api: Api, request: pytest.FixtureRequest) -> _Result:
        if api not in self.results:
            is_worker = hasattr(request.config, "workerinput")
            self.results[api] = self._among_workers(api, request) if is_worker else self._run(api)
        return self.results[api]

    def _among_workers(self, api: Api, request: pytest.FixtureRequest) -> _Result:
        folder: Path = request.getfixturevalue("tmp_path_factory").getbasetemp().parent
        specs = (getattr(item, "callspec", None) for item in request.session.items)
        cases = filter(None, (spec.params.get("distil_case") for spec in specs if spec))
        selected = dict.fromkeys(case.api for case in cases if case.shared is self)
        # A proxy behind a URL has one upstream port, so its runs cannot overlap.
        batches = [list(selected)] if self.options.url else [[each] for each in selected]
        jobs = {f"{self.name} {batch}": partial(self._run_all, batch) for batch in batches}
        wanted = next(f"{self.name} {batch}" for batch in batches if api in batch)
        return once(folder, wanted, jobs)[api]

    def _run_all(self, apis: list[Api]) -> dict[Api, _Result]:
        return {api: self._run(api) for api in apis}

    def _run(self, api: Api) -> _Result:
        try:
            report = checks.validate(self.options, only=api)
        except CannotJudge as error:
            if isinstance(error, NotServed) and api in self.options.api:
                return CannotJudge(f"the target does not serve {api}, which was asked for: {error}")
            return error
        if report.unjudged == INTERRUPTED:
            raise KeyboardInterrupt
        return report


class _Case(NamedTuple):
    shared: _Shared
    api: Api
    clause: str


def _judge(test: _Case, result: _Result) -> None:
    if isinstance(result, NotServed):
        pytest.skip(printable(f"the target does not serve {test.api}: {result}"))
    if not isinstance(result, Report):
        _fail(f"could not judge: {result}")
    case = Case(result, test.clause, test.api)
    for entry in result.stale:
        if wording.title(test.clause) in entry:
            warnings.warn(printable(f"stale baseline entry: {entry}"), StaleBaselineWarning, stacklevel=1)
    if case.outcome is Outcome.VIOLATED:
        _fail(case.details)
    if case.outcome is Outcome.INCOMPLETE:
        _fail("\n".join([case.message, *result.unjudged.splitlines()[1:]]))
    if result.unjudged or not result.tally.checks.total():
        _fail(f"could not judge: {result.cannot_judge}")
    if test.clause == prefix_stability.CLAUSE.id and not (result.tally.bill.changed or result.of_an_agent):
        warnings.warn(f"the target changed nothing on {test.api}", ChangedNothingWarning, stacklevel=1)
    if case.outcome is Outcome.UNMET:
        _fail("\n".join([case.message, *wording.notes(result)]))
    if case.outcome is Outcome.ACCEPTED:
        pytest.xfail(for_a_log(case.message))
    if case.outcome is Outcome.NOT_EXERCISED:
        pytest.skip(f"{wording.title(test.clause)} on {test.api} was {case.message}")


def _fail(message: str) -> NoReturn:
    pytest.fail(for_a_log(printable_lines(message)), pytrace=False)
