"""The main job: from labelled readings, or a model, to firmware that is proved to match Python."""

from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

from dgaforge.codegen.device.boards import load_board
from dgaforge.codegen.model import Model, ModelSource, load_model
from dgaforge.host_tools.cores.compilers import find_compiler
from dgaforge.host_tools.firmware.build import build
from dgaforge.host_tools.firmware.keyed import refuse_to_drop_key
from dgaforge.host_tools.firmware.manifest import Build
from dgaforge.host_tools.proof.firmware_check import check_firmware
from dgaforge.host_tools.proof.made import REPORT, Made
from dgaforge.host_tools.report.firmware import make_page
from dgaforge.host_tools.system.files import holding, recorded, write_folder
from dgaforge.trainer.errors import DgaError, InputError
from dgaforge.trainer.progress import Progress, silent
from dgaforge.trainer.recipes.options import TrainingOptions

if TYPE_CHECKING:
    from dgaforge.host_tools.training import Data
    from dgaforge.trainer.reading import ReadOptions


def make(
    folder: str | PathLike[str],
    data: "Data | None" = None,
    *,
    model: ModelSource = None,
    board: str | PathLike[str] = "nrf51",
    options: TrainingOptions | None = None,
    reading: "ReadOptions | None" = None,
    progress: Progress = silent,
) -> Made:
    """Train on `data`, or take `model` or the built-in one; build it into `folder`; verify it virtually; report."""
    if data is not None and model:
        raise InputError("Give readings to train on, or a model with -m, but not both.")
    if data is None and options:
        raise InputError("Training options need a file of labelled readings to train on.")
    target = load_board(board)  # refuse what cannot finish before the training takes its time
    if target.chip is None:
        raise InputError(f"There is no virtual {target.name}. Use `dgaforge build`, then `flash` and `verify`.")
    find_compiler(target.cpu)
    folder = Path(folder)
    with holding(folder):
        if REPORT not in recorded(folder) and (folder / REPORT).exists():
            raise InputError(f"{folder / REPORT} is not from an earlier `make`. Move it, or choose another -o.")
        refuse_to_drop_key(folder)
        training = None
        if data is not None:
            from dgaforge.host_tools.training import train  # scikit-learn takes a second to import

            training = train(data, options, reading, progress, for_firmware=True)
            model = training.model
        model = load_model(model)
        built = _build_or_keep(model, board, folder) if training else build(model, board, folder)
        made = Made(model, training, built, check_firmware(built, progress=progress))
        sources = data if isinstance(data, list | tuple) else [data]
        files = [Path(source) for source in sources if isinstance(source, str | PathLike)]
        write_folder(folder, {REPORT: make_page(made, files).html()}, add=True)
    return made


def _build_or_keep(model: Model, board: str | PathLike[str], folder: Path) -> Build:
    """A model that does not fit this board took time to train, and may fit another, or a library."""
    try:
        return build(model, board, folder)
    except DgaError as error:
        path = folder / f"trained-{model.identity}.json"
        model.save(path)
        error.args = (f"{error} The trained model is saved in {path}.",)
        raise
