"""What a device says that it is."""

from dataclasses import dataclass

from dgaforge.codegen.cores import BY_CODE
from dgaforge.codegen.device.registers import Feature
from dgaforge.host_tools.link.device import Device
from dgaforge.trainer.gases import GASES


@dataclass(frozen=True)
class Identity:
    board: str
    cpu: str
    firmware_version: str
    model: str
    gases: tuple[str, ...]
    classes: tuple[str, ...]
    has_monitor: bool
    has_line_settings: bool

    @property
    def hardware(self) -> str:
        return f"{self.board} ({self.cpu}), firmware {self.firmware_version}"


def read_identity(device: Device) -> Identity:
    values = device.read("features", "model_id", "gas_mask", "class_count", "cpu")
    texts = device.read("board", "firmware_version") | {"class_names": device.read_text("class_names")}
    texts = {name: printable(text) for name, text in texts.items()}
    names = texts["class_names"].split(",")
    # Long names may not fit their registers, and a name may hold a comma.
    if len(names) != values["class_count"]:
        names = [f"class {index}" for index in range(values["class_count"])]
    return Identity(
        board=texts["board"],
        cpu=BY_CODE[values["cpu"]].name if values["cpu"] in BY_CODE else "unknown core",
        firmware_version=texts["firmware_version"],
        model="{:08x}{:08x}".format(*values["model_id"]),
        gases=tuple(gas for bit, gas in enumerate(GASES) if values["gas_mask"] >> bit & 1),
        classes=tuple(names),
        has_monitor=bool(values["features"] & Feature.MONITOR),
        has_line_settings=bool(values["features"] & Feature.LINE),
    )


def printable(text: str) -> str:
    """Keep a device's text from steering the terminal or breaking an XML report."""
    return "".join(letter if letter.isprintable() else "?" for letter in text)
