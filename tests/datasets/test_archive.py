import io
import zipfile
from unittest.mock import Mock
from urllib.error import URLError

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from skts.datasets import load_trace, load_ucr


@pytest.fixture(autouse=True)
def download(monkeypatch):
    """Replace the network in every test."""
    urlopen = Mock(side_effect=URLError("no route"))
    monkeypatch.setattr("urllib.request.urlopen", urlopen)
    return urlopen


def make_zip(files):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        for name, text in files.items():
            archive.writestr(name, text)
    return io.BytesIO(content.getvalue())


def write_splits(data_home, **texts):
    (data_home / "Walks").mkdir()
    for split, text in texts.items():
        (data_home / "Walks" / f"Walks_{split}.csv").write_text(text)


def test_splits_share_their_width_and_label_type(tmp_path, download):
    write_splits(tmp_path, TRAIN="1,5,6\n2,7,8\n", TEST="other,1,2,3\n")
    X_train, y_train, X_test, y_test = load_ucr("Walks", data_home=str(tmp_path))
    assert_array_equal(X_train[..., 0], [[5, 6, np.nan], [7, 8, np.nan]])
    assert_array_equal(X_test[..., 0], [[1, 2, 3]])
    assert (y_train.tolist(), y_test.tolist()) == (["1", "2"], ["other"])
    download.assert_not_called()


ARFF = "@attribute t1 real\n@attribute t2 real\n@attribute target {}\n@data\n"


@pytest.mark.parametrize(
    ("suffix", "text", "expected"),
    [
        (".ts", "@classLabel true Up b\n@data\n5,6:Up\n7,8:b", ["Up", "b"]),
        (".ts", "@targetLabel true\n@data\n5,6:0.7\n7,8:1.9", [0.7, 1.9]),
        (".txt", " 1.0e+00 5 6\n 2.0e+00 7 8", [1, 2]),
        (".txt", "0.7 5 6\n1.9 7 8", [0.7, 1.9]),
        (".arff", ARFF.format("real") + "5,6,0.7\n7,8,1.9", [0.7, 1.9]),
    ],
)
@pytest.mark.parametrize("parent", ["", "Walks/"])
def test_download_is_cached_in_any_format(
    tmp_path, download, suffix, text, expected, parent
):
    files = {f"{parent}Walks_{split}{suffix}": text for split in ("TRAIN", "TEST")}
    download.side_effect = [make_zip(files | {"README.md": "About"})]
    for _ in range(2):
        X, y, _, y_test = load_ucr("Walks", data_home=tmp_path / "new")
        assert X[..., 0].tolist() == [[5, 6], [7, 8]]
        assert_array_equal([y, y_test], [expected] * 2, strict=True)
    download.assert_called_once()
    assert download.call_args.args[0].endswith("/Walks.zip")
    assert download.call_args.kwargs["timeout"] > 0


def test_archives_tables_have_the_label_first(tmp_path, download):
    (tmp_path / "Walks").mkdir()
    for split in "TRAIN", "TEST":
        path = tmp_path / "Walks" / f"Walks_{split}.tsv"
        path.write_text("1\t0\t1\n2\t1\t1\n1\t1\t0\n2\t0\t0\n")
    assert load_ucr("Walks", data_home=tmp_path)[1].tolist() == [1, 2, 1, 2]


@pytest.mark.parametrize(
    ("response", "cause"),
    [
        (URLError("no route"), "no route"),
        (TimeoutError("timed out"), "timed out"),
        (io.BytesIO(b"<html>"), "not a zip"),
        (make_zip({"Wlaks_TRAIN.ts": ""}), "lacks"),
    ],
)
def test_failed_download_names_the_cause(tmp_path, download, response, cause):
    write_splits(tmp_path)
    download.side_effect = [response]
    with pytest.raises(OSError, match=f"not be downloaded.*{cause}.*mean 'Walks'"):
        load_ucr("Wlaks", data_home=tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == ["Walks"]


def test_malformed_download_is_not_cached(tmp_path, download):
    download.side_effect = [make_zip({"W_TRAIN.txt": "1 5 x", "W_TEST.txt": "1 5 6"})]
    with pytest.raises(ValueError, match="not a number"):
        load_ucr("W", data_home=tmp_path)
    assert not any(tmp_path.iterdir())


def test_single_split_is_not_overwritten(tmp_path, download):
    write_splits(tmp_path, TRAIN="1,5,6\n")
    with pytest.raises(FileNotFoundError, match="no Walks_TEST"):
        load_ucr("Walks", data_home=tmp_path)
    download.assert_not_called()


@pytest.mark.parametrize("name", ["", "..", "ucr/Walks", None])
def test_name_is_not_a_path(tmp_path, download, name):
    with pytest.raises(ValueError, match="data set's name"):
        load_ucr(name, data_home=tmp_path)


def test_trace_matches_archive(data_home):
    archived = load_ucr("Trace", data_home=data_home / "ucr")
    for ours, theirs in zip(load_trace(), archived, strict=True):
        assert ours.dtype == theirs.dtype
        assert_allclose(ours, theirs, atol=1e-3)


def test_real_splits_of_different_widths(data_home):
    X_train, _, X_test, _ = load_ucr("JapaneseVowels", data_home=data_home / "uea")
    assert (X_train.shape, X_test.shape) == ((270, 29, 12), (370, 29, 12))
