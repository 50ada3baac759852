"""What the benchmarks make once and keep under `benchmarks/.work/`."""

from __future__ import annotations

import functools
import subprocess
import sys
import sysconfig
import tempfile
from collections.abc import Callable
from pathlib import Path

PROJECT = Path(__file__).resolve().parent.parent
WORK = PROJECT / "benchmarks" / ".work"

VENVS = {
    "pyspark": ["pyspark==4.3.0", "numpy==2.4.6", "pandas==3.1.2", "psutil==7.2.2", "pyarrow==27.0.0"],
    "sail": ["pysail==0.7.2", "pyspark-client==4.2.0"],
}

_HAS_VERSIONS = (
    "import sys, importlib.metadata as m;"
    "sys.exit(any(m.version(name) != version for name, version in (pin.split('==') for pin in sys.argv[1:])))"
)


def progress(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def python_for(engine: str) -> Path:
    """The interpreter that runs the engine, with its packages installed and compiled to bytecode."""
    return _with_bytecode(_venv(engine) if engine in VENVS else Path(sys.executable))


def query_folder(benchmark: str) -> Path:
    """The query texts of `tpch` or `tpcds`, which the pysail wheel carries."""
    return _site_packages(_venv("sail")) / "pysail" / "data" / benchmark / "queries"


def made_once(name: str, fill: Callable[[Path], object]) -> Path:
    """A folder of data. An interrupted run leaves no half of it."""
    folder = WORK / "data" / name
    if not folder.exists():
        progress(f"Generating {folder}")
        folder.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder.parent) as staging:
            (made := Path(staging) / "data").mkdir()
            fill(made)
            made.rename(folder)
    return folder


def generated_data(benchmark: str, scale: float) -> Path:
    """A folder with one Parquet file for each table of `tpch` or `tpcds`."""

    def fill(folder: Path) -> None:
        generator = Path(sysconfig.get_path("scripts")) / "tpcgen-cli"
        if not generator.exists():
            sys.exit("tpcgen-cli is missing. Run: pip install -r benchmarks/requirements.txt")
        subprocess.run([generator, benchmark, "parquet", "--quiet", "-s", str(scale), "-o", folder], check=True)

    return made_once(f"{benchmark}-sf{scale:g}", fill)


@functools.cache
def _venv(name: str) -> Path:
    folder = WORK / "venvs" / name
    python = folder / "bin" / "python"
    if not python.exists() or subprocess.call([python, "-c", _HAS_VERSIONS, *VENVS[name]], stderr=subprocess.DEVNULL):
        progress(f"Installing {' and '.join(VENVS[name])} into {folder}")
        subprocess.run([sys.executable, "-m", "venv", folder], check=True)
        subprocess.run([python, "-m", "pip", "install", "--quiet", *VENVS[name]], check=True)
    return python


def _site_packages(python: Path) -> Path:
    script = "import sysconfig; print(sysconfig.get_path('purelib'))"
    return Path(subprocess.check_output([python, "-c", script], text=True).strip())


@functools.cache
def _with_bytecode(python: Path) -> Path:
    # Some packages carry files that are not meant to compile, so the status says nothing.
    subprocess.run(
        [python, "-m", "compileall", "-qq", _site_packages(python), PROJECT / "sparksql"], capture_output=True
    )
    return python
