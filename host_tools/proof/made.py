"""The record of `make`: a model, its firmware, and the proof that they agree."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from dgaforge.codegen.model import Model
from dgaforge.host_tools.firmware.manifest import Build
from dgaforge.host_tools.proof.verification import Verification

if TYPE_CHECKING:
    from dgaforge.host_tools.training import Training

REPORT = "report.html"


@dataclass(frozen=True, eq=False)
class Made:
    """`training` is None when the model was given."""

    model: Model
    training: "Training | None"
    build: Build
    verification: Verification

    @property
    def report(self) -> Path:
        return self.build.folder / REPORT

    @property
    def passed(self) -> bool:
        return self.verification.passed

    def require(self) -> None:
        """Raise unless the firmware passed."""
        self.verification.require()

    def to_json(self) -> dict[str, Any]:
        return {
            "folder": str(self.build.folder),
            "report": str(self.report),
            "identity": self.model.identity,
            "training": self.training.to_json() if self.training else None,
            "build": self.build.to_json(),
            "verification": self.verification.to_json(),
        }
