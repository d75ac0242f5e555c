import re
from pathlib import Path

from skts import augmentation

PAGE = Path(__file__).parents[2] / "doc" / "resamplers.rst"


def test_manual_has_one_entry_for_each_resampler_that_adds_series():
    entry = r"^\.\. resampler:: (\w+)\(.*\)\n   :assumes: .+"
    names = re.findall(entry, PAGE.read_text(encoding="utf-8"), re.M)
    assert sorted(names) == sorted(set(augmentation.__all__) - {"Undersampling"})
