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
    vendor: str
    product: str
    release: str
    serial: str  # empty if the chip has none
    name: str  # empty until `config` sets one

    @property
    def unit(self) -> str:
        """Whose product it is, and which one."""
        serial = f", serial {self.serial}" if self.serial else ""
        return f"{self.name}{': ' * bool(self.name)}{self.vendor} {self.product} {self.release}{serial}"

    @property
    def hardware(self) -> str:
        return f"{self.unit}, on {self.board} ({self.cpu}), firmware {self.firmware_version}"


def read_identity(device: Device) -> Identity:
    values = device.read("features", "model_id", "gas_mask", "class_count", "cpu")
    texts = device.read("board", "firmware_version") | {"class_names": device.read_text("class_names")}
    if values["features"] & Feature.MAKER:
        texts |= {name: device.read_text(name) for name in ("vendor", "product")} | device.read("release", "serial")
        texts["release"] = ".".join(map(str, texts["release"]))
        texts["name"] = device.read_text("name") if values["features"] & Feature.MONITOR else ""
    else:  # what firmware of 0.1.0 gives in function 43/14
        texts |= {"vendor": "dgaforge", "product": f"dga-{texts['board']}", "release": texts["firmware_version"]}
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
        **{key: texts.get(key, "") for key in ("vendor", "product", "release", "serial", "name")},
    )


def printable(text: str) -> str:
    """Keep a device's text from steering the terminal or breaking an XML report."""
    return "".join(letter if letter.isprintable() else "?" for letter in text)
