"""Run the chapters and build the site strictly. The Makefile is the way in."""

import argparse
import base64
import os
import platform
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from importlib.metadata import version
from pathlib import Path

import nbformat
import yaml
from papermill import PapermillExecutionError
from sphinx_external_toc.parsing import parse_toc_yaml

from book.tools import ROOT
from book.tools.execute import execute, outputs

LIBRARIES = ("fbal", "numpy", "scipy", "pandas", "scikit-learn", "numba", "torch")


def chapters(root: Path = ROOT) -> list[str]:
    """The notebooks that the table of contents lists, in its order."""
    pages = map(Path, parse_toc_yaml(root / "_toc.yml"))
    return [page.stem for page in pages if page.parent.name == "notebooks"]


@contextmanager
def publishing(root: Path, names: list[str]) -> Iterator[None]:
    """With FBAL_STORE=publish or update, gather the tables, and replace the old if all goes well.

    That drops the records that are no longer asked for, unless another chapter names the table.
    """
    if os.environ.get("FBAL_STORE") not in ("publish", "update"):
        yield
        return
    from fbal.book.results import add_results, read_checks, read_results  # slow to import

    others = [path for path in root.glob("notebooks/*.py") if path.stem not in names]
    if others:  # they may name it through the code that all chapters share
        others += root.glob("fbal/book/*.py")
    their_code = "".join(path.read_text(encoding="utf-8") for path in others)
    with tempfile.TemporaryDirectory() as folder:
        os.environ["FBAL_STAGING_DIR"] = folder
        yield
        for table in Path(folder).glob("*.parquet"):
            shared = f'Store("{table.stem}"' in their_code
            published = root / "data/results" / table.name
            add_results(published, read_results(table), read_checks(table), keep=shared)


def run_chapter(source: Path) -> float | None:
    """Write the .ipynb beside `source` and return the seconds taken. A failure keeps the old."""
    start = time.perf_counter()
    try:
        notebook = execute(source)
    except (PapermillExecutionError, FileNotFoundError) as error:
        print(f"{source.stem} failed: {error}", file=sys.stderr, flush=True)
        return None
    nbformat.write(notebook, source.with_suffix(".ipynb"))
    seconds = time.perf_counter() - start
    print(f"{source.stem}: {seconds:.0f} s", flush=True)
    return seconds


def run_chapters(root: Path, jobs: int) -> dict[str, float]:
    names = chapters(root)
    with publishing(root, names), ProcessPoolExecutor(jobs) as pool:
        seconds = pool.map(run_chapter, [root / "notebooks" / f"{name}.py" for name in names])
        times = dict(zip(names, seconds, strict=True))
        if failed := [name for name in names if times[name] is None]:
            sys.exit(f"These chapters failed; their errors are above: {', '.join(failed)}")
    return times


def write_status(root: Path, times: dict[str, float]) -> None:
    """Write what book/status.md includes. It changes with every run, so it stays out of git."""
    lines = ["| Chapter | Seconds |", "|---|--:|"]
    for name in chapters(root):
        seconds = f"{times[name]:.0f}" if name in times else "not run"
        lines.append(f"| [](/notebooks/{name}.ipynb) | {seconds} |")
    libraries = ", ".join(f"{name} {version(name)}" for name in LIBRARIES)
    lines.append(
        f"\nBuilt on {platform.system()} ({platform.machine()}, {os.cpu_count()} cores) "
        f"with Python {platform.python_version()}, {libraries}.\n"
    )
    (root / "_build").mkdir(exist_ok=True)
    (root / "_build/status.md").write_text("\n".join(lines), encoding="utf-8")


def export_figures(root: Path) -> None:
    """Save named figures as files, because a figure glued across pages is a broken image."""
    folder = root / "_build/figures"
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    for chapter in chapters(root):
        for output in outputs(nbformat.read(root / "notebooks" / f"{chapter}.ipynb", 4)):
            if name := output.get("metadata", {}).get("figure"):
                (folder / f"{name}.png").write_bytes(base64.b64decode(output.data["image/png"]))


def build_site(root: Path) -> None:
    if not (root / "_build/status.md").exists():
        write_status(root, {})
    export_figures(root)
    shutil.rmtree(root / "_build/html", ignore_errors=True)
    command = [Path(sys.executable).with_name("jupyter-book"), "build", root, "--all", "-W", "-q"]
    done = subprocess.run([*command, "--keep-going"], stdout=subprocess.DEVNULL, check=False)
    if done.returncode:
        sys.exit("The site has the warnings or errors above.")
    print(f"Open {os.path.relpath(root / '_build/html/index.html')}")


def scratch_copy(folder: Path) -> Path:
    """Copy the book's sources, and link the rest of the checkout for pages that include it."""
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    for entry in ROOT.glob("[!._]*"):
        if entry.name in {"book", "notebooks"}:
            shutil.copytree(entry, folder / entry.name)
        else:
            (folder / entry.name).symlink_to(entry)
    for name in ("_config.yml", "_toc.yml"):
        shutil.copy(ROOT / name, folder)
    return folder


def build_one(name: str) -> None:
    """Run one chapter in place, and build it, or one page of book/, in a site of its own."""
    page = f"book/{name}" if (ROOT / f"book/{name}.md").exists() else f"notebooks/{name}"
    with publishing(ROOT, [name]):
        if page.startswith("notebooks/") and run_chapter(ROOT / f"{page}.py") is None:
            sys.exit(1)
    root = scratch_copy(ROOT / "_build/chapters" / name)
    toc = {"format": "jb-book", "root": page, "chapters": [{"file": "book/bibliography"}]}
    config = yaml.safe_load((root / "_config.yml").read_text(encoding="utf-8"))
    # The other pages are absent here; the whole book's build checks the links to them.
    config["sphinx"]["config"]["suppress_warnings"] += ["myst.xref_missing", "ref.doc"]
    (root / "_toc.yml").write_text(yaml.safe_dump(toc), encoding="utf-8")
    (root / "_config.yml").write_text(yaml.safe_dump(config), encoding="utf-8")
    build_site(root)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--jobs", type=int, default=2, help="chapters to run at once")
    mode = parser.add_mutually_exclusive_group()
    mode.add_argument("--only", metavar="NAME", help="one chapter, in _build/chapters/NAME")
    mode.add_argument("--scratch", action="store_true", help="work on a copy, in _build/check")
    mode.add_argument("--no-run", action="store_true", help="use the notebooks as they are")
    arguments = parser.parse_args()
    if arguments.only:
        build_one(arguments.only)
        return
    root = scratch_copy(ROOT / "_build/check") if arguments.scratch else ROOT
    if not arguments.no_run:
        write_status(root, run_chapters(root, arguments.jobs))
    build_site(root)


if __name__ == "__main__":
    main()
