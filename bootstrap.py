"""Set chla up in .venv, then run one thing. Needs only Python 3.11 or later.

python bootstrap.py quickstart    map the sample scenes
python bootstrap.py test          run the tests
python bootstrap.py lint          run ruff, mypy and import-linter
python bootstrap.py docs          build the manual into build/manual
"""

import os
import shutil
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent
PYTHON = ROOT / ".venv" / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
# On Linux, PyPI's torch brings several GB of CUDA libraries. This build brings none.
CPU_TORCH = ["torch==2.13.0+cpu", "--retries", "1", "--extra-index-url", "https://download.pytorch.org/whl/cpu"]
#: Task -> what to install, and what to run.
TASKS = {
    "quickstart": (".[explore]", [["chla", "run", "configs/quickstart.toml"]]),
    "test": (".[test]", [["pytest"]]),
    "lint": (".[lint]", [["ruff", "check"], ["ruff", "format", "--check"], ["mypy"], ["lint-imports"]]),
    "docs": (".[docs]", [["sphinx-build", "--fresh-env", "--fail-on-warning", "-c", "docs", ".", "build/manual"]]),
}


def run(*command: object) -> None:
    if status := subprocess.call([str(part) for part in command], cwd=ROOT):
        sys.exit(status)


def main() -> None:
    if len(sys.argv) < 2 or sys.argv[1] not in TASKS or sys.version_info < (3, 11):
        sys.exit(__doc__)
    package, commands = TASKS[sys.argv[1]]
    if not PYTHON.exists():
        venv.create(ROOT / ".venv", with_pip=True, symlinks=os.name != "nt")
    install = [PYTHON, "-m", "pip", "install", "--quiet"]
    has_torch = subprocess.run([PYTHON, "-m", "pip", "show", "torch"], capture_output=True).returncode == 0
    print("Installing into .venv. The first time takes a few minutes.", flush=True)
    if not has_torch and sys.platform == "linux" and not shutil.which("nvidia-smi"):
        run(*install, *CPU_TORCH, "--no-deps")
    run(*install, "--editable", package)
    for program, *arguments in commands:
        run(PYTHON.with_name(program), *arguments, *sys.argv[2:])


if __name__ == "__main__":
    main()
