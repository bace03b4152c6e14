"""Fit `distil.contract.provider.calibration` to an exchange log that has `group`, `status` and `response`.

python -m tests.provider.calibrate exchanges.jsonl.gz
"""

import sys
from dataclasses import asdict, fields

from distil.contract.provider import calibration
from distil.contract.provider.calibration import Calibration
from distil.contract.provider.facts import facts_for
from distil.contract.provider.settings import Settings
from distil.contract.provider.view import view_of
from tests.provider.recorded import accepted

# The recorded texts are short, so `text` is set by hand from the few long ones.
STEPS = {"schema": 0.01, "sealed": 0.01} | dict.fromkeys(
    ("block", "call", "tool", "opening", "tools", "chat_tools", "deferred", "forced", "thinking"), 1
)
ZERO = {field.name: 0 for field in fields(Calibration)}


def features(prompt):
    """A count is all but linear in the calibration: this is what each of its numbers is multiplied by."""
    facts = facts_for(prompt.api, prompt.model)
    framing = facts.calibration.seal_framing
    units = {name: Calibration(**{**ZERO, name: 1000, "seal_framing": framing}) for name in ZERO}
    totals = {name: view_of(prompt, facts, Settings(calibration=unit)).total for name, unit in units.items()}
    return {name: (total - totals["seal_framing"]) / 1000 for name, total in totals.items()}, totals[
        "seal_framing"
    ]


def fit(start, samples):
    def loss(values):
        errors = (
            abs((sum(values[n] * x for n, x in xs.items()) + rest) / real - 1) for (xs, rest), real in samples
        )
        # Capped, because what a server-side tool added to a request cannot be seen in it.
        drift = sum(abs(values[name] - start[name]) / step for name, step in STEPS.items())
        # The price on drift holds what few requests bear on where it started.
        return sum(min(error, 0.5) for error in errors) + 0.003 * drift

    moves = [
        {name: sign * size * step}
        for name, step in STEPS.items()
        if any(xs[name] for (xs, _), _ in samples)
        for sign in (1, -1)
        for size in (1, 4, 16)
    ]
    moves += [first | second for first in moves for second in moves if list(first) < list(second)]
    best, least = start, loss(start)
    while True:
        before = least
        for move in moves:
            tried = best | {name: round(best[name] + by, 2) for name, by in move.items()}
            if min(tried.values()) >= 0 and (lost := loss(tried)) < least - 0.002:
                best, least = tried, lost
        if least == before:
            return best


def main(file):
    rows = [row for row in accepted(file) if row.text_only and not row.held_out]
    for name, start in vars(calibration).items():
        if isinstance(start, Calibration):
            own = [row for row in rows if facts_for(row.prompt.api, row.prompt.model).calibration is start]
            fitted = fit(asdict(start), [(features(row.prompt), row.usage.prompt) for row in own])
            stated = ", ".join(f"{key}={value}" for key, value in fitted.items() if value and key != "media")
            print(f"{name} = Calibration({stated})  # {len(own)} requests")


if __name__ == "__main__":
    main(sys.argv[1])
