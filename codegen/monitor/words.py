"""The monitor's codes, put into words."""

from dgaforge.codegen.monitor.rule import WATCHED_GASES, Judgement, Paper, Reason
from dgaforge.codegen.monitor.settings import show_ppm

REASON_WORDS: dict[int, str] = {
    Reason.NONE: "",
    Reason.BLANK: "no fault gas was measured",
    Reason.DROP_OUT: "drop-out: every gas reads zero",
    Reason.MISSING: "{gas} was not measured",
    Reason.UNCONFIRMED: "{gas} above {amount}, not yet confirmed",
    Reason.ABOVE: "{gas} above {amount}",
    Reason.CLEARING: "{gas} back within {amount}, and clearing",
    Reason.RISING: "{gas} up {gain} in {days}",
    Reason.STALE: "the latest valid reading is too old",
    Reason.STARTED: "waiting for the first reading",
    Reason.FORCED: "forced for commissioning",
    Reason.SEVERE: "{gas} at {amount}, a severe level",
    Reason.STEADY: "{gas} at {amount}, high but steady",
    Reason.FROZEN: "the sensor is frozen: its values no longer change",
    Reason.DEAD: "the {gas} channel is dead: it fell to zero",
    Reason.SENSOR_FAULT: "the sensor reports a fault",
}

PAPER_WORDS: dict[int, str] = {
    Paper.NOT_MEASURED: "",
    Paper.NONE: "no indication",
    Paper.INVOLVED: "paper probably involved",
    Paper.AGEING: "mild paper overheating or oil oxidation",
}


def reason_words(judgement: Judgement) -> str:
    """Return, for example, "C2H4 up 31 ppm in 7 days". A normal reading needs no reason."""
    if judgement.reason not in REASON_WORDS or judgement.gas >= len(WATCHED_GASES):
        return f"reason {judgement.reason}, which a later release of dgaforge can explain"
    return REASON_WORDS[judgement.reason].format(
        gas=WATCHED_GASES[judgement.gas],
        amount=show_ppm(judgement.amount),
        gain=show_ppm(round(judgement.amount, 3 - len(str(judgement.amount)))),  # three figures
        days="1 day" if judgement.days == 1 else f"{judgement.days} days",
    )
