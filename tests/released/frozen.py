"""What each release stored, as that release's own commands wrote it from synthetic readings. Never make these again.

0.1.0.tar.xz holds:

- `library` (for the Cortex-M0), `core` (Verilog), `vectors.csv` and `vectors.c`, all of that release's built-in model.
- `build-BOARD`, a build folder for each of its four boards.
- `device-BOARD/storage.bin`, the storage of a device that has address 17. The three monitors also have `watch_h2` at
  120 ppm, `fault_c2h2` at 25 ppm, a standing fault and a log. Beside it, `config.json`, `status.json` and `log.csv`
  are what that release read from the device.
"""

import shutil
from pathlib import Path


def unpack(folder, release="0.1.0"):
    """Put a fresh copy of a release's samples in `folder`, and return it."""
    shutil.unpack_archive(Path(__file__).with_name(f"{release}.tar.xz"), folder)
    return folder
