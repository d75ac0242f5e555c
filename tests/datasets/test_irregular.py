import tarfile

import numpy as np
import pandas as pd
import pytest

from skts.datasets import load_physionet2012, make_icu_stays, read_irregular
from skts.irregular import IrregularSeries

TIMED = "@timeStamps true\n@classLabel true Up Down\n@data\n"
STAY = """\
Time,Parameter,Value
00:00,RecordID,12
00:00,Age,54
00:00,Gender,0
00:00,Height,-1
00:00,ICUType,4
00:00,Weight,80.5
25:30,Urine,40
25:30,Urine,40
25:30,Urine,10
26:00,,1.9
26:00,Temp,-17.8
01:15,Na,1.4e+02
"""
OUTCOMES = "RecordID,SOFA,In-hospital_death\n12,3,1\n5,1,0\n9,1,0\n"


def test_read_irregular(tmp_path):
    path = tmp_path / "stays.ts"
    path.write_text(
        TIMED + "(2024-01-02 00:30:00,5),(2024-01-03,?):(2024-01-01 23:00:00,7):Up\n"
        ": ( 2030-01-01 , 1 ):Down\n::Up\n"
    )
    X, y = read_irregular(path, time_unit="min")
    assert [
        IrregularSeries([0, 90], [1, 0], [7, 5], id=0),
        IrregularSeries([0], [1], [1], id=1),
        IrregularSeries([], [], [], id=2),
    ] == X
    assert y.tolist() == ["Up", "Down", "Up"]


def encode_randomly(rng, lines):
    """Return the bytes of a file, with or without Windows' marks and an empty line."""
    lines = list(lines)
    lines.insert(rng.integers(len(lines) + 1), "")
    return (
        rng.choice(["", "\ufeff"]) + rng.choice(["\n", "\r\n"]).join(lines)
    ).encode()


def corrupt_text(rng, text):
    characters = list(text)
    for position in rng.integers(len(text), size=2):
        characters[position] = rng.choice(["", *' ,;:.-\t\n"(?e1é'])
    return "".join(characters)


@pytest.mark.parametrize("seed", range(18))
def test_random_timestamped_files(tmp_path, seed):
    rng = np.random.default_rng(seed)
    start = pd.Timestamp("2024-03-30 22:00", tz="Europe/Paris")
    format_time = [
        str,
        lambda hours: str((start + pd.Timedelta(hours=hours)).tz_convert(None)),
        lambda hours: (start + pd.Timedelta(hours=hours)).isoformat(),
    ][seed % 3]
    n_channels, y = rng.integers(1, 4), rng.choice(["Up", "été chaud"], 4)
    lines, expected = ["@timeStamps true", "@classLabel true", "@data"], []
    for row, size in enumerate(rng.integers(7, size=4)):
        times, codes = rng.integers(40, size=size) / 4, rng.integers(3, size=size)
        codes = np.sort(codes % n_channels)
        values = np.where(rng.random(size) < 0.2, np.nan, rng.normal(size=size))
        pairs = np.array(
            [f"({format_time(t)},{v})" for t, v in zip(times, values, strict=True)]
        )
        channels = (",".join(pairs[codes == code]) for code in range(n_channels))
        lines.append(":".join([*channels, y[row]]).replace("nan", "?"))
        origin = times.min() if size and seed % 3 else 0
        expected.append(IrregularSeries(times - origin, codes, values, id=row))
    (tmp_path / "stays.ts").write_bytes(encode_randomly(rng, lines))
    X, y_read = read_irregular(tmp_path / "stays.ts")
    assert (X, y_read.tolist()) == (expected, y.tolist())


@pytest.mark.parametrize(
    "timestamp", ["1.5", "2024-01-02 00:30", "2024-01-02T00:30+01:00"]
)
def test_corrupt_ts_file_gives_records_or_value_error(tmp_path, rng, timestamp):
    for _ in range(100):
        rows = corrupt_text(
            rng, f"({timestamp},5),({timestamp},?):({timestamp},7):Up\n::Down"
        )
        (tmp_path / "stays.ts").write_bytes((TIMED + rows).encode())
        try:
            outcome = len(read_irregular(tmp_path / "stays.ts")[0])
        except ValueError as error:
            outcome = str(error)
        assert outcome in (1, 2) or "stays.ts" in outcome


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("@classLabel false\n@data\n1,2", "read_series"),
        (TIMED + "(0,1):Up\n(0,inf):Up", "line 5: .*infinite"),
        (TIMED + "(0,1):Up\n(1e200,1):Up", "line 5: .*beyond"),
        (TIMED + "(2024-01-01,1):Up\n(2030,1):Up", "line 5: .*not a date"),
        (TIMED + "(2024-01-01 10:00,1),(2024-01-01T11:00Z,1):Up", "line 4: .*zone"),
        (TIMED + "(0,1):Up\n(?,1):Up", "line 5: the timestamp"),
        (TIMED + "(0,1),(1,2,5):Up", "line 4: .*pairs"),
    ],
)
def test_read_irregular_errors(tmp_path, text, cause):
    (tmp_path / "stays.ts").write_text(text)
    with pytest.raises(ValueError, match=cause):
        read_irregular(tmp_path / "stays.ts")


def test_real_timestamps(data_home):
    path = data_home / "formats/ts_timestamps/UnitTestTimeStamps_TRAIN.ts"
    X, y = read_irregular(path, time_unit="s")
    assert X[2] == IrregularSeries([0, 60, 120, 180], [0] * 4, [4, 0, 1, 11], id=2)
    assert y.tolist() == [1, 1, 2, 2]


@pytest.fixture
def load(tmp_path):
    def load(stay=STAY, outcomes=OUTCOMES, pack=None):
        directory = tmp_path / "set-x"
        directory.mkdir(exist_ok=True)
        (directory / "12.txt").write_bytes(stay.encode())
        (directory / "5.txt").write_text("Time,Parameter,Value\n00:00,RecordID,5")
        (directory / "._5.txt").write_bytes(b"\xff")
        (directory / "Outcomes.txt").write_bytes(outcomes.encode())
        archive = tmp_path / "set-x.tar.gz"
        if pack:
            with tarfile.open(archive, "w:gz") as file:
                file.add(directory, "set-x")
            archive.write_bytes(archive.read_bytes()[pack])
        return load_physionet2012(
            archive if pack else directory, directory / "Outcomes.txt"
        )

    return load


def encode_for_windows(text):
    return "\ufeff" + text.replace("\n", "\r\n,,\r\n")


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"pack": slice(None)},
        {"stay": STAY.replace("ID,12", "ID,1.2e+01")},
        {"stay": encode_for_windows(STAY), "outcomes": encode_for_windows(OUTCOMES)},
    ],
    ids=["directory", "archive", "exponent", "windows"],
)
def test_physionet_keeps_every_stay_and_cleans_its_rows(load, options):
    X, y = load(**options)
    assert [
        IrregularSeries([], [], [], id=5),
        IrregularSeries(
            [0, 1.25, 25.5, 25.5],
            ["Weight", "Na", "Urine", "Urine"],
            [80.5, 140, 40, 10],
            {"Age": 54, "Gender": 0, "ICUType": "SICU"},
            id=12,
        ),
    ] == X
    assert y.tolist() == [0, 1]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"stay": STAY + "27:00,HR"}, "12.txt, line 14: .*'27:00,HR'"),
        ({"stay": STAY.replace("80.5", "80,5")}, "12.txt, line 7"),
        ({"stay": STAY.replace(",", ";")}, "12.txt, line 1: expected Time,"),
        ({"stay": STAY.replace("RecordID", "HR")}, "12.txt has no .*RecordID"),
        ({"stay": STAY.replace("ID,12", "ID,5")}, "RecordID 5 too"),
        ({"pack": slice(200)}, "whole .tar.gz"),
        ({"outcomes": OUTCOMES.replace("12", "13")}, "no outcome .* such as 12"),
        ({"outcomes": OUTCOMES[:-3]}, "line 4: expected 3 cells"),
        ({"outcomes": OUTCOMES + "7,1,2"}, "line 5: .*0 or 1"),
        ({"outcomes": OUTCOMES + "5,1,1"}, "line 5: .*other outcome"),
        ({"outcomes": "a,b\n1,2"}, "line 1: .*RecordID"),
    ],
)
def test_physionet_errors(load, options, cause):
    with pytest.raises(ValueError, match=cause):
        load(**options)


@pytest.mark.parametrize("seed", range(12))
def test_random_physionet_sets(tmp_path, seed):
    rng = np.random.default_rng(seed)
    ids = rng.choice(2000, rng.integers(1, 5), replace=False).tolist()
    deaths, expected = rng.integers(2, size=len(ids)), {}
    for id, death in zip(ids, deaths, strict=True):
        size, age = rng.integers(12) * rng.integers(2), rng.choice([-1, 54])
        columns = [0, 75, 2880], ["HR", "NA", "Weight", ""], [-1, 0, 7.25]
        rows = list(zip(*(rng.choice(item, size) for item in columns), strict=True))
        lines = ["Time,Parameter,Value", f"00:00,RecordID,{id}", f"00:00,Age,{age}"]
        lines += [f"{t // 60:02}:{t % 60:02},{name},{v}" for t, name, v in rows]
        (tmp_path / f"{id}.txt").write_bytes(encode_randomly(rng, lines))
        triplets = {(t / 60, name, v) for t, name, v in rows if name and v >= 0}
        expected[id] = sorted(triplets), age if age > 0 else np.nan, death
    lines = ["RecordID,In-hospital_death", *map("{},{}".format, ids, deaths)]
    (tmp_path / "Outcomes.txt").write_bytes(encode_randomly(rng, lines))
    X, y = load_physionet2012(tmp_path, tmp_path / "Outcomes.txt")
    assert [item.id for item in X] == sorted(ids)
    for item, death in zip(X, y, strict=True):
        triplets = sorted(zip(item.times, item.variables, item.values, strict=True))
        np.testing.assert_equal(
            (triplets, item.statics["Age"], death), expected[item.id]
        )


def test_corrupt_physionet_file_gives_stays_or_value_error(load, rng):
    for _ in range(50):
        for files in (
            {"stay": corrupt_text(rng, STAY)},
            {"outcomes": corrupt_text(rng, OUTCOMES)},
        ):
            try:
                outcome = len(load(**files)[0])
            except ValueError as error:
                outcome = str(error)
            assert outcome == 2 or "set-x" in outcome


def test_real_physionet(data_home):
    directory = data_home / "physionet2012"
    X, y = load_physionet2012(directory / "set-a.tar.gz", directory / "Outcomes-a.txt")
    assert (len(X), y.sum(), min(map(len, X))) == (4000, 554, 0)
    assert len(set().union(*(item.variables for item in X))) == 37
    assert max(item.times.max(initial=0) for item in X) == 48


def test_generated_stays():
    (X, y), (again, _) = (make_icu_stays([150, 50], random_state=0) for _ in range(2))
    assert again == X
    assert np.bincount(y).tolist() == [150, 50]
    assert np.mean(list(map(len, X))) == pytest.approx(40, rel=0.1)
    late = [r.values[(r.variables == "pressure") & (r.times > 36)] for r in X]
    stable, ill = (
        np.concatenate([late[i] for i in np.where(y == c)[0]]) for c in (0, 1)
    )
    assert ill.mean() < stable.mean() - 5


def test_label_matches_header_in_another_unicode_form(tmp_path):
    path = tmp_path / "seasons.ts"
    header = "@timeStamps true\n@classLabel true \u00e9t\u00e9\n@data\n"
    text = header + "(0,1):e\u0301te\u0301"
    path.write_text(text, encoding="utf-8")
    assert read_irregular(path)[1].tolist() == ["e\u0301te\u0301"]
