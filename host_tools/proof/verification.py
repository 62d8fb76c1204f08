"""The record of one verification, as data, JSON and JUnit XML."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from datetime import UTC, datetime
from importlib.metadata import version
from typing import Any, Literal
from xml.etree import ElementTree

from dgaforge.host_tools.link.bus import LineQuality
from dgaforge.host_tools.link.identity import Identity, printable
from dgaforge.host_tools.link.port import Connection
from dgaforge.host_tools.vectors.mismatches import Mismatch, WrongStep
from dgaforge.trainer.errors import CheckError, UnavailableError
from dgaforge.trainer.wording import counted

FORMAT = "dgaforge-verification"
VERSION = 2


@dataclass(frozen=True)
class Check:
    name: str
    passed: bool
    detail: str


@dataclass(frozen=True)
class NotChecked:
    name: str
    reason: str


@dataclass(frozen=True)
class WrongAnswer:
    mismatch: Mismatch
    command: str  # repeats the mismatch

    def __str__(self) -> str:
        return f"{self.mismatch}\n  repeat    {self.command}"


@dataclass
class Verification:
    """`vectors` counts those compared, by kind. `mismatches` holds the first few of the `wrong` ones, and
    `wrong_step` is where the monitor first left the reference.

    `not_checked` says what the run is no evidence of. `limits` are the device's own settings, in words, and `notices`
    what else a reader of the record must know of the device's state.

    `interruption` is the port's or the line's fault that cut the run short. It is no evidence against the device.
    """

    model: str
    connection: Connection
    planned: int
    started: str = field(default_factory=lambda: datetime.now(UTC).isoformat(timespec="seconds"))
    seconds: float = 0.0
    identity: Identity | None = None
    checks: list[Check] = field(default_factory=list)
    not_checked: list[NotChecked] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)
    limits: dict[str, str] = field(default_factory=dict)
    vectors: dict[str, int] = field(default_factory=dict)
    wrong: int = 0
    mismatches: list[WrongAnswer] = field(default_factory=list)
    wrong_step: WrongStep | None = None
    line: LineQuality = field(default_factory=LineQuality)
    interruption: str = ""

    @property
    def compared(self) -> int:
        return sum(self.vectors.values())

    @property
    def outcome(self) -> Literal["passed", "failed", "interrupted"]:
        if not all(check.passed for check in self.checks):
            return "failed"
        return "interrupted" if self.interruption or self.compared < self.planned else "passed"

    @property
    def passed(self) -> bool:
        return self.outcome == "passed"

    @property
    def conclusion(self) -> str:
        if self.passed:
            return f"The device matches model {self.model} bit for bit on {counted(self.compared, 'vector')}."
        if self.outcome == "failed":
            return next(check.detail for check in self.checks if not check.passed)
        if not self.compared:
            return self.interruption
        done = f"{self.compared:,} of {self.planned:,} vectors"
        return f"{self.interruption} This is a line fault, not a wrong answer: the first {done} matched."

    def require(self) -> None:
        """Raise unless the device passed."""
        if not self.passed:
            raise (CheckError if self.outcome == "failed" else UnavailableError)(self.conclusion)

    def to_json(self) -> dict[str, Any]:
        head = {"format": FORMAT, "version": VERSION, "dgaforge": version("dgaforge")}
        return head | {"outcome": self.outcome, "conclusion": self.conclusion, "compared": self.compared} | asdict(self)

    def to_junit(self) -> bytes:
        """One test case for each check. A wrong answer is a failure, and a line fault an error."""
        root = ElementTree.Element("testsuites")
        suite = _add(root, "testsuite", name="dgaforge verify", timestamp=self.started, time=f"{self.seconds:.3f}")
        properties = _add(suite, "properties")
        facts = {"model": self.model, "connection": self.connection, "dgaforge": version("dgaforge")}
        for name, value in (
            facts | ({"device": self.identity.hardware} if self.identity else {}) | self.limits
        ).items():
            _add(properties, "property", name=name, value=value)
        for check in self.checks:
            case = _add(suite, "testcase", classname="verify", name=check.name)
            if check.passed:
                _add(case, "system-out").text = check.detail
            else:
                _add(case, "failure", message=check.detail).text = self._evidence(check.name)
        for left in self.not_checked:
            _add(_add(suite, "testcase", classname="verify", name=left.name), "skipped", message=left.reason)
        line = _add(suite, "testcase", classname="verify", name="line")
        if self.interruption:
            _add(line, "error", message=self.interruption)
        else:
            _add(line, "system-out").text = str(self.line)
        if self.notices:
            _add(suite, "system-out").text = "\n".join(self.notices)
        counts = {"tests": "testcase", "failures": "*/failure", "errors": "*/error", "skipped": "*/skipped"}
        for name, path in counts.items():
            suite.set(name, str(len(suite.findall(path))))
        ElementTree.indent(root)
        return bytes(ElementTree.tostring(root, encoding="utf-8", xml_declaration=True)) + b"\n"

    def _evidence(self, check: str) -> str:
        shown: dict[str, Sequence[object]] = {"outputs": self.mismatches, "monitor": [self.wrong_step or ""]}
        return "\n".join(printable(line) for wrong in shown.get(check, ()) for line in str(wrong).splitlines())


def _add(parent: ElementTree.Element, tag: str, **attributes: object) -> ElementTree.Element:
    return ElementTree.SubElement(parent, tag, {name: printable(str(value)) for name, value in attributes.items()})
