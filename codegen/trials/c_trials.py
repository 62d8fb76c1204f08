"""Trials as C: the library's part that runs them, and a file of them for a user's own target."""

from collections.abc import Sequence

from dgaforge.codegen.model import Model
from dgaforge.codegen.monitor.rule import DAY, HOUR, RULE_VERSION
from dgaforge.codegen.templates import render
from dgaforge.codegen.trials.actions import VALUE_BITS, Action, Code, Mark
from dgaforge.codegen.trials.answers import FIELDS, MULTIPLIER, Trial, answer_trials
from dgaforge.trainer.gases import MISSING


def render_trial(model: Model, name: str = "dga") -> dict[str, str]:
    """Return the sources of `dga_trial_feed` and the monitor's self-test, as text by file name."""
    (known,) = answer_trials(model, [_known_history()])
    context = {
        "Code": Code,
        "Mark": Mark,
        "value_bits": VALUE_BITS,
        "multiplier": MULTIPLIER,
        "fields": FIELDS,
        "known": list(zip(known.actions, known.words, strict=True)),
        "digest": known.digests[-1],
    }
    return {f"{name}_trial.{suffix}": render(f"trial/dga_trial.{suffix}.j2", name, **context) for suffix in "hc"}


def render_trials(model: Model, trials: Sequence[Trial], name: str, *, header: bool) -> str:
    """Return a C file, or a header, that holds trials and a function that runs them."""
    context = {"identity": model.identity, "rule_version": RULE_VERSION, "header": header}
    words = [[word for action in trial.words for word in action] for trial in trials]
    return render("trial/vectors.c.j2", name, trials=list(zip(trials, words, strict=True)), **context)


def _known_history() -> list[Action]:
    """A healthy transformer, a rise, an arc, a dead sensor and the end of the alarm."""
    healthy, rest = (1500, 900, 600, 300, 20), (2000, 30_000, MISSING, MISSING)
    risen, arcing = (1500, 900, 600, 1900, 20), (90_000, 900, 600, 1900, 6000)
    readings = [(0, healthy), (30 * DAY, risen), (30 * DAY + HOUR, arcing), (31 * DAY, (0,) * 5), (130 * DAY, healthy)]
    first, *others = (Action(Code.READ, 0, time, (*gas, *rest)) for time, gas in readings)
    return [Action(Code.START, 1), first, *others[:2], Action(Code.ACKNOWLEDGE), *others[2:]]
