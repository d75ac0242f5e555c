"""The manual's code runs, page by page, and prints what it shows."""

import doctest
import re
from pathlib import Path
from textwrap import dedent

import pytest

from skts.datasets import write_ts
from tests.discovery import CLASSES, NEEDS, make, waves

PAGES = sorted((Path(__file__).parents[1] / "doc").glob("*.rst"))
# A directive, its options, and its code.
BLOCK = re.compile(
    r"^( *)\.\. (?:code-block:: python|plot::)\n(?:\1 +\S.*\n)*((?:\n|\1 .*\n)+)", re.M
)


def find_python_blocks(page):
    found = BLOCK.finditer(page.read_text(encoding="utf-8"))
    # test_dask.py makes the calls of the block that needs a cluster.
    return [dedent(match[2]) for match in found if "tcp://" not in match[2]]


def run(block, names):
    """Run a block of code, or of prompts with their output."""
    if ">>>" not in block:
        return exec(block, names)
    test = doctest.DocTestParser().get_doctest(block, {}, "manual", None, 0)
    test.globs = names
    flags = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
    runner = doctest.DocTestRunner(verbose=False, optionflags=flags)
    assert not runner.run(test, clear_globs=False).failed


@pytest.fixture
def working_directory(tmp_path, monkeypatch):
    """A directory with the one archive set that the manual takes its reader to have."""
    monkeypatch.chdir(tmp_path)
    archive = tmp_path / "archives" / "ucr" / "GunPoint"
    archive.mkdir(parents=True)
    for split in "TRAIN", "TEST":
        write_ts(archive / f"GunPoint_{split}.ts", *waves((9, 6)))


@pytest.fixture
def short_training(monkeypatch):
    """Hold each network to the budgets that it has in the common tests."""

    def train_briefly(fit, settings):
        budgets = {
            key: settings[key] for key in settings if re.search("max_|updates", key)
        }
        return lambda self, *args, **kw: fit(self.set_params(**budgets), *args, **kw)

    for cls in CLASSES:
        if cls.__module__.startswith("skts.deep"):
            settings = make(cls).get_params(deep=False)
            monkeypatch.setattr(cls, "fit", train_briefly(cls.fit, settings))


@pytest.mark.usefixtures("working_directory", "short_training")
@pytest.mark.parametrize(
    "page", list(filter(find_python_blocks, PAGES)), ids=lambda page: page.stem
)
def test_page_runs_in_empty_namespace(page):
    pyplot = pytest.importorskip("matplotlib.pyplot")
    blocks, names = find_python_blocks(page), {}
    for package, module in NEEDS.items():
        if re.search(rf"skts\.{package}|(import|from) {module}", "".join(blocks)):
            pytest.importorskip(module)
    for block in blocks:
        run(block, names)
        pyplot.close("all")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_every_prompt_is_in_a_block_that_runs(page):
    text = page.read_text(encoding="utf-8")
    assert "".join(find_python_blocks(page)).count(">>>") == text.count(">>>")
