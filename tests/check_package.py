"""Install skts in a new environment outside the checkout, and run the README there.

It needs the package index, so it is ``make package`` and no part of the suite. With no
argument it builds and checks the wheel. An argument, such as a git URL, goes to pip.
"""

import re
import subprocess
import sys
import tempfile
import venv
from pathlib import Path
from zipfile import ZipFile

ROOT = Path(__file__).resolve().parents[1]
WITHOUT_EXTRAS = """
import importlib.resources, importlib.util, sys, unittest
import skts
assert skts.__file__.startswith(sys.prefix), skts.__file__
assert (importlib.resources.files("skts") / "py.typed").is_file()
assert not any(map(importlib.util.find_spec, ["torch", "matplotlib"]))
for package, extra in ("deep", "deep"), ("plotting", "plot"):
    with unittest.TestCase().assertRaisesRegex(ImportError, f"pip install .*{extra}"):
        importlib.import_module(f"skts.{package}")
"""


def readme_example():
    readme = (ROOT / "README.md").read_text(encoding="utf-8")
    return re.search(r"```python\n(.*?)```", readme, re.S)[1]


def assert_as_the_readme_says(output):
    expected = re.search(r"# ([\d.]+), then ([\d.]+)", readme_example()).groups()
    for printed, figure in zip(output.split(), expected, strict=True):
        assert abs(float(printed) - float(figure)) <= 0.02, (output, expected)


def assert_wheel_contents(wheel):
    with ZipFile(wheel) as archive:
        shipped = {re.sub(r"^skts-.*\.dist-", "", name) for name in archive.namelist()}
    expected = {path.relative_to(ROOT).as_posix() for path in ROOT.glob("skts/**/*.py")}
    expected |= {"skts/py.typed", "info/licenses/LICENSE"}
    expected |= {"info/METADATA", "info/RECORD", "info/WHEEL"}
    assert shipped == expected, f"missing or stray: {sorted(shipped ^ expected)}"


def check_install(directory, source=None):
    venv.create(directory / "venv", with_pip=True)

    def run_python(*arguments):
        command = [directory / "venv" / "bin" / "python", "-I", *arguments]
        return subprocess.check_output(command, cwd=directory, text=True)

    if source is None:
        run_python("-m", "pip", "wheel", "-q", "--no-deps", ROOT)
        [source] = directory.glob("*.whl")
        assert_wheel_contents(source)
    run_python("-m", "pip", "install", "-q", "--no-compile", source)
    run_python("-c", WITHOUT_EXTRAS)
    assert_as_the_readme_says(run_python("-c", readme_example()))
    print(f"{source} installs, and runs the README's example.")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as directory:
        check_install(Path(directory).resolve(), *sys.argv[1:])
