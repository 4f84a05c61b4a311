"""Where the shipped data sets and policies live."""

from pathlib import Path

PACKAGE = Path(__file__).resolve().parent

# A wheel carries the folder inside the package; a checkout keeps it beside the package.
DATA: Path = PACKAGE / "data" if (PACKAGE / "data").is_dir() else PACKAGE.parent / "data"
