import numpy as np
import pytest
from numpy import nan
from numpy.testing import assert_array_equal
from scipy.io import arff

from skts.datasets import read_series

VALUES = [[0.5, -1.25, 3], [2, nan, 1234.5], [7, 8.125, nan]]
TABLE = "Été chaud,0.5,-1.25,3\nRun,2,NaN,1234.5\nRUN,7,8.125,NaN\n"
SEMICOLONS = TABLE.replace(",", ";").replace(".", ",")
TS = "@problemName x\n@classLabel true a b\n@data\n"
UNLABELLED = "@problemName x\n@{}\n@targetlabel false\n@data\n"
TIMED = "@timeStamps true\n" + TS
ARFF = "@relation x\n@attribute t1 numeric\n@attribute t2 REAL\n"
RELATIONAL = (
    "@relation x\n@attribute bag relational\n@attribute t1 numeric\n"
    "@attribute t2 numeric\n@end bag\n@attribute class {a,'b, c'}\n@data\n"
)


@pytest.fixture
def read(tmp_path):
    def read(text, **options):
        path = tmp_path / "sample"
        path.write_bytes(text.encode() if isinstance(text, str) else text)
        return read_series(path, **options)

    return read


def map_rows(change, text=TABLE):
    return "".join(f"{change(row)}\n" for row in text.splitlines())


SAVED_FORMS = {
    "clean": TABLE,
    "windows": "\ufeff" + TABLE.replace("\n", "\r\n"),
    "joined from windows": TABLE.replace("Run", "\ufeffRun"),
    "old mac": TABLE.replace("\n", "\r"),
    "no last newline": TABLE.strip(),
    "tabs": TABLE.replace(",", "\t"),
    "tabs and decimal commas": SEMICOLONS.replace(";", "\t"),
    "semicolons": TABLE.replace(",", ";"),
    "semicolons and decimal commas": SEMICOLONS,
    "bars": TABLE.replace(",", "|"),
    "bars and decimal commas": SEMICOLONS.replace(";", "|"),
    "quoted decimal commas": map_rows(
        lambda row: ",".join(f'"{cell}"' for cell in row.split(";")), SEMICOLONS
    ),
    "quoted with tabs": map_rows(lambda row: '"' + row.replace(",", '"\t"') + '"'),
    "spaces after commas": TABLE.replace(",", ", "),
    "empty cells": TABLE.replace("NaN", ""),
    "other missing marks": TABLE.replace("NaN", "#N/A", 1).replace("NaN", "?"),
    "header": "Label,t1,t2,t3\n" + TABLE,
    "header of numbers": "CLASS,0,1,2\n" + TABLE,
    "label last": "t1,t2,t3,gait\n"
    + map_rows(lambda row: ",".join(row.partition(",")[::-2])),
    "title": "Walks of 2024\n\n" + TABLE,
    "title and header": "Walks, 2024;;;\n;;;\nlabel;t0;t1;t2\n" + SEMICOLONS,
    "pandas index": ",label,0,1,2\n"
    + "".join(f"{9 - index},{row}\n" for index, row in enumerate(TABLE.splitlines())),
    "R index": '"class","t1","t2","t3"\n'
    + "".join(f'"{index}",{row}\n' for index, row in enumerate(TABLE.splitlines())),
    "empty rows": TABLE.replace("\n", "\n,,,\n  \n"),
    "empty columns": map_rows(lambda row: f",{row},,"),
}


@pytest.mark.parametrize("form", SAVED_FORMS)
def test_table_formats_give_equal_results(read, form):
    X, y = read(SAVED_FORMS[form])
    assert_array_equal(X, np.array(VALUES)[..., None], strict=True)
    assert y.tolist() == ["Été chaud", "Run", "RUN"]


@pytest.mark.parametrize("seed", range(40))
def test_random_tables_in_random_forms(read, seed):
    rng = np.random.default_rng(seed)
    X = rng.normal(0, 100, (rng.integers(3, 9), rng.integers(2, 9))).round(5)
    X[1:][rng.random(X[1:].shape) < 0.2] = nan
    y = rng.choice([[-1, 1, 20], ["é", "B", "b"]][seed % 2], len(X))
    separator, mark = rng.choice([",.", "\t.", " .", ";,", "\t,", ";.", "|,", " ,"])
    rows = [["label", *(f"t{step}" for step in range(X.shape[1]))]] * rng.integers(2)
    rows += [[label, *values] for label, values in zip(y, X, strict=True)]
    lines = [separator.join(map(str, row)).replace(".", mark) for row in rows]
    lines.insert(rng.integers(len(lines)), "")
    top = rng.choice(["", "\ufeff", "Export\n"])
    X_read, y_read = read(top + rng.choice(["\n", "\r\n"]).join(lines), label=0)
    assert_array_equal(X_read[..., 0], X)
    assert_array_equal(y_read, y)


@pytest.mark.parametrize("seed", range(24))
@pytest.mark.parametrize("is_arff", [False, True])
def test_random_ts_and_arff_files_in_random_forms(read, seed, is_arff):
    rng = np.random.default_rng(seed)
    X = rng.normal(0, 100, rng.integers(1, [6, 7, 4]))
    X[rng.random(X.shape) < 0.2] = nan
    classes = [[-1, 1, 20], ["é", "B", "b"]][seed % 2]
    y, comma = rng.choice(classes, len(X)), rng.choice([",", ", "])
    series = [
        [comma.join(map(repr, row)).replace("nan", "?") for row in item]
        for item in X.mT.tolist()
    ]
    if is_arff:
        top = [f"@attribute t{step} numeric" for step in range(X.shape[1])]
        rows = [r"\n".join(item) for item in series]
        if X.shape[2] > 1:
            top = ["@attribute bag relational", *top, "@end bag"]
            rows = [f"'{row}'" for row in rows]
        top += ["% a note", f"@attribute c {{{comma.join(map(str, classes))}}}"]
    else:
        top = ["# a note", f"@classLabel true {' '.join(map(str, classes))}"]
        rows = [":".join(item) for item in series]
    rows = [f"{row}{':,'[is_arff]}{label}" for row, label in zip(rows, y, strict=True)]
    lines = [*top, rng.choice(["@data", "@DATA "]), *rows]
    lines.insert(rng.integers(len(lines)), "")
    X_read, y_read = read(
        rng.choice(["", "\ufeff"]) + rng.choice(["\n", "\r\n"]).join(lines)
    )
    assert_array_equal(X_read, X, strict=True)
    assert_array_equal(y_read, y)


@pytest.mark.parametrize(
    ("labels", "expected"),
    [
        (["1.0000000e+00", "-1", "1"], [1, -1, 1]),
        (["01", "02"], [1, 2]),
        (["1", "01"], ["1", "01"]),
        (["0.5", "1"] * 2, ["0.5", "1"] * 2),
        (["y", "n"], ["y", "n"]),
        (["NA", "EU"], ["NA", "EU"]),
        (["#1", "@b"], ["#1", "@b"]),
        (["1_0", "inf"], ["1_0", "inf"]),
        ([str(2**53 + 1), str(2**53)], [2**53 + 1, 2**53]),
        ([str(2**64), "1e999999999"] * 2, [str(2**64), "1e999999999"] * 2),
        (["1E1", "10"], ["1E1", "10"]),
    ],
)
def test_label_types(read, labels, expected):
    text = "".join(f"{label},1,2\n" for label in labels)
    assert read(text, label=0, header=False)[1].tolist() == expected


def test_arff_label_with_another_name_needs_the_option(read):
    text = ARFF + "@attribute gait numeric\n@data\n5,6,1\n8,9,0"
    with pytest.raises(ValueError, match="label=-1"):
        read(text)
    X, y = read(text, label="gait")
    assert (X[..., 0].tolist(), y.tolist()) == ([[5, 6], [8, 9]], [1, 0])


@pytest.mark.parametrize(
    ("kind", "cells", "expected"),
    [
        ("{a,'?'}", ["a", "?", "'?'"], ["a", None, "?"]),
        ("{1,2}", ["?", "2"], [nan, 2]),
        ("{a,b}", ["?", "?"], [nan, nan]),
        ("numeric", ["0.5", "?"], [0.5, nan]),
        ("numeric", ["3", "?"], [3, nan]),
        (r"{'x\ty',xty}", [r"'x\ty'", "xty"], ["x\ty", "xty"]),
        ("string", [r"'a\\n\r\n\%'", r'"\u00e9\101"'], ["a\\n\r\n%", "éA"]),
    ],
)
def test_arff_missing_and_escaped_labels(read, kind, cells, expected):
    rows = "".join(f"1,2,{cell}\n" for cell in cells)
    X, y = read(f"{ARFF}@attribute target {kind}\n@data\n{rows}")
    assert X[..., 0].tolist() == [[1, 2]] * len(cells)
    assert_array_equal(y, np.array(expected), strict=True)


def test_arff_weights_and_sparse_rows(read):
    text = ARFF + "@attribute c {a,b}\n@data\n1,2,b,{5}\n{1 7, 2 b}, {0.5}\n{0 ?}\n{}"
    X, y, weights = read(text, return_sample_weight=True)
    assert_array_equal(X[..., 0], [[1, 2], [0, 7], [nan, 0], [0, 0]])
    assert (y.tolist(), weights.tolist()) == (["b", "b", "a", "a"], [5, 0.5, 1, 1])
    with pytest.warns(UserWarning, match="return_sample_weight=True"):
        assert_array_equal(read(text)[0], X)
    for row in "{0 1", "{0}", "{3 1}", "{x 1}":
        with pytest.raises(ValueError, match=r"line 10: .*sparse row"):
            read(f"{text}\n{row}")


@pytest.mark.parametrize(
    ("text", "label"),
    [
        ("species,400,410,420\noak,5,7,6\nelm,3,1,2", "species"),
        ("species;4000,5;3990,5;3980,5\noak;5;7;6\nelm;3;1;2", "species"),
        ("400,410,420,species\n5,7,6,oak\n3,1,2,elm", None),
    ],
)
def test_numeric_header_needs_header_option(read, text, label):
    with pytest.raises(ValueError, match=r"line 1: .*header=True"):
        read(text)
    X, y = read(text, header=True)
    assert (X[..., 0].tolist(), y.tolist()) == ([[5, 7, 6], [3, 1, 2]], ["oak", "elm"])
    if label:
        assert read(text, header=False)[1].tolist() == [label, "oak", "elm"]


@pytest.mark.parametrize("separator", ["|", " ", " | ", "  ", "\t", ";"])
def test_decimal_commas_between_any_separators(read, separator):
    text = "1,000;1,250;-2,500\n2,000;3;4,750\n".replace(";", separator)
    with pytest.raises(ValueError, match="decimal=','"):
        read(text, label=0)
    X, y = read(text, label=0, decimal=",")
    assert (X[..., 0].tolist(), y.tolist()) == ([[1.25, -2.5], [3, 4.75]], [1, 2])


@pytest.mark.parametrize("labels", [["1", "1.0"], ["1E1", "10"], ["+1", "1"]])
@pytest.mark.parametrize("n_used", [1, 2])
def test_declared_labels_stay_distinct(read, labels, n_used):
    used = labels[:n_used]
    ts = f"@classLabel true {' '.join(labels)}\n@data\n"
    assert read(ts + "".join(f"5:{item}\n" for item in used))[1].tolist() == used
    top = ARFF + f"@attribute c {{{','.join(labels)}}}\n@data\n"
    assert read(top + "".join(f"5,6,{item}\n" for item in used))[1].tolist() == used


def test_single_first_word_is_title(read):
    assert read("walk\nrun,1,2,3\nrun,4,5,6")[1].tolist() == ["run", "run"]


@pytest.mark.parametrize("comment", ["", " % it's {x}, 1", "%note", "\t%"])
@pytest.mark.parametrize("separator", [",", "\t", ",\t", " \t", " "])
def test_arff_comments_and_separators(read, comment, separator):
    def add_comments(top, rows):
        return map_rows(lambda row: row + comment, top + rows.replace(";", separator))

    top = ARFF + "@attribute c {a,'5 %, b'}\n@data\n"
    X, y = read(add_comments(top, "1;?;a\n3;4;'5 %, b'"))
    assert_array_equal(X[..., 0], [[1, nan], [3, 4]])
    assert y.tolist() == ["a", "5 %, b"]
    X, y = read(add_comments(RELATIONAL, r"'1;2\n3;4';a"))
    assert (X.tolist(), y.tolist()) == ([[[1, 3], [2, 4]]], ["a"])


def test_class_of_one_may_be_called_average(read):
    labels = read("low,1,5,3\naverage,4,2,6\nhigh,7,1,9\n")[1]
    assert labels.tolist() == ["low", "average", "high"]


def test_options_resolve_ambiguity(read):
    assert read("1;1,250\n2;3,500\n", decimal=",")[0].ravel().tolist() == [1.25, 3.5]
    assert read("1;1.250\n2;3.500\n", decimal=".")[0].ravel().tolist() == [1.25, 3.5]
    counting = "0,1,2,3,4,5\n1,9,8,7,6,5\n"
    assert read(counting, label=0, header=True)[1].tolist() == [1]
    assert read(counting, label=0, header=False)[1].tolist() == [0, 1]
    for encoding in "cp1252", "utf-16":
        assert read(TABLE.encode(encoding), encoding=encoding)[1][0] == "Été chaud"
    with pytest.raises(ValueError, match="'decimal' parameter"):
        read(TABLE, decimal=";")


@pytest.mark.parametrize(
    ("text", "X", "y"),
    [
        (TS + "1,2:3,?:a\n4:5:b", [[[1, 3], [2, nan]], [[4, 5], [nan, nan]]], "ab"),
        (
            TS + "# note\n1,2:3:a\n:4:b",
            [[[1, 3], [2, nan]], [[nan, 4], [nan, nan]]],
            "ab",
        ),
        ("\ufeff" + TS.upper().replace("\n", " \r\n") + "1, 2 : a", [[[1], [2]]], "a"),
        ("@classLabel true a b c\n@data\n1:a b\n2:c", [[[1]], [[2]]], ["a b", "c"]),
        ("@targetLabel true\n@data\n1:2\n3:4", [[[1]], [[3]]], [2.0, 4.0]),
        ("@classLabel false\n@data\n1:2", [[[1, 2]]], None),
        # As aeon saves series with no labels.
        (UNLABELLED.format("univariate true") + "1,NaN:", [[[1], [nan]]], None),
        (
            UNLABELLED.format("dimension 2") + "1,2:3,4:\n5:6:",
            [[[1, 3], [2, 4]], [[5, 6], [nan, nan]]],
            None,
        ),
        (UNLABELLED.format("univariate false") + "1:2:", [[[1, 2]]], None),
        (UNLABELLED.format("dimensions 2") + "1:", [[[1, nan]]], None),
        (TIMED + "(0.1,1),(0.2,?),(0.3,3):a", [[[1], [nan], [3]]], "a"),
        (
            TIMED + "(2024-01-01 23:59:00,1),(2024-01-02 00:00:00,2):a",
            [[[1], [2]]],
            "a",
        ),
        (ARFF + "@attribute c {a,b}\n@DATA\n% note\n1,?,b", [[[1], [nan]]], "b"),
        (ARFF + "@attribute c string\n@data\n1,2,'it\\'s'", [[[1], [2]]], ["it's"]),
        (ARFF + "@attribute target numeric\n@data\n1,2,0.5", [[[1], [2]]], [0.5]),
        (ARFF + "@attribute target numeric\n@data\n1,2,3", [[[1], [2]]], [3]),
        (ARFF + "@attribute t3 numeric\n@data\n1,2,3", [[[1], [2], [3]]], None),
        (ARFF + "@attribute c {5%,9%}\n@data\n1,2,5% % note", [[[1], [2]]], ["5%"]),
        ("@attribute c {a}\n" + ARFF + "@data\na,1,2", [[[1], [2]]], "a"),
        (RELATIONAL + r"'1,2\n3,4','b, c'", [[[1, 3], [2, 4]]], ["b, c"]),
        (RELATIONAL + r'"1,2\n3,4",a', [[[1, 3], [2, 4]]], "a"),
    ],
)
def test_formats_with_a_header(read, text, X, y):
    X_read, y_read = read(text)
    assert_array_equal(X_read, X)
    if y is None:
        assert y_read is None
    else:
        assert_array_equal(y_read, list(y), strict=True)


@pytest.mark.parametrize(
    ("text", "line", "cause"),
    [
        ("1,1,2\n\n2,1,x\n", 3, "value 2 is 'x'"),
        ("1 1 2 x\n2 1 2 3\n", 1, "value 3 is 'x'"),
        ("1,1,2\n1,1,2\n2,1", 3, "expected 3 cells"),
        ("1,1\n1,1,2\n2,1,2", 1, "expected 3 cells"),
        ("a\na,1,2\nb,1,2", 1, "expected 3 cells"),
        ("1,1,2\n,1,2\n", 2, "label is missing"),
        ("1;1,250\n2;3,500\n", 1, "decimals or thousands"),
        ("1;1\n2;3.500\n", 2, "decimals or thousands"),
        ("1;0,5\n2;1.234,5\n", 2, "both points and commas"),
        ('1,0.5\n2,"1,234.5"\n', 1, "both points and commas"),
        ('a,1,2\n"b\nc",1,2\n', 2, "line break"),
        ("0,1,2,3,4,5\n1,9,8,7,6,5\n", 1, "header=True"),
        ("gait,0.1,0.2\n1,5,6\n2,7,8\n", 1, "header=True"),
        ("t0,t1,t2\n0.5,1,2\n1.5,2,3\n", 1, "label="),
        ("t0,t1,t2\n5,1,2\n,2,3\n", 1, "label="),
        ("Jan,Feb,Mar\n5,1,2\n6,2,3\n", 1, "label="),
        ("walk\nrun,1,2,3\nwalk,4,5,6\n", 1, "truncated"),
        ("Title\nwalk\nrun 1 2 3\nwalk 4 5 6\n", 2, "truncated"),
        ("walk,\nrun,1,2,3\nwalk,4,5,6\n", 1, "truncated"),
        ("1,1,2\n2,1,2\nTotal,2,4\n", 3, "summary row"),
        ("1,1,2\n1,1,2\nAverage,1,2\nStdDev,0,0\n", 3, "summary row"),
        ("2024,,\n1,1,2\n2,1,2\n", 1, "'2024' has no values"),
        ("a;1;2\nDay 2;;\nb;1;2\n", 2, "'Day 2' has no values"),
        ("1,1,2\n2,1,2\nSource: lab,,\n", 3, "'Source: lab' has no values"),
        ("Subject,12,,\na,1,2,3\nb,1,2,3\n", 1, "a title, a header"),
        ("label,1,2\na,5,6\nlabel,1,2\nb,7,8\n", 3, "header row is repeated"),
        ("a,1,2\n#N/A,1,2\n", 2, "label is missing"),
        ("1,1,2\n#REF!,1,2\n2,1,2\n", 2, "label is missing"),
        ("a,1,2\n#DIV/0!,1,2\na,1,2\n", 2, "label is missing"),
        ("1,1,2\nNA,1,2\nn/a,1,2\n2,1,2\n", 2, "label is missing"),
        ("1,1,2\n2,1,2\nMin,1,2\nMax,1,2\n", 4, "summary row"),
        ("1,1,2\nNA,1,2\n2,1,2\n", 2, "label is missing"),
        ("a b,1,2\na\xa0b,1,2\n", 2, "looks like 'a b'"),
        ("é,1,2\ne\u0301,1,2\n", 2, "spaces or accents"),
        ('"a,1,2\nb,1,2\n', 1, "quotes"),
        (b"a,1\n" * 5000 + "é,2".encode("cp1252"), 5001, "encoding="),
        (TABLE.encode("utf-16"), 1, "encoding="),
        ("@problemName x\n@missing false", 2, "@data"),
        ("Title\n" + TS + "1:a", 1, "header line"),
        ("@problemName x\n@data\n1:a", 3, "@classLabel"),
        ("@timeStamps maybe\n" + TS + "1:a", 1, "true or false"),
        ("@dimensions two\n" + TS + "1:a", 1, "whole number"),
        (TS + "1,2:a\n1,2", 5, "truncated"),
        (TS + "1,2:a\n1,2:", 5, "label is missing"),
        (TS + "1,2:c", 4, "not among"),
        (TS + "1,2:a\n1,2:A", 5, "spelled 'a'"),
        (TS + "1,,2:a", 4, "value 2 is ''"),
        (TS + "1:2:a\n1:b", 5, "2 channel"),
        ("@univariate true\n" + TS + "1:2:a", 5, "1 channel"),
        ("@equalLength true\n@seriesLength 3\n" + TS + "1,2:a", 6, "3 values"),
        ("@targetLabel true\n@data\n1:2,3", 3, "regression target"),
        (TIMED + "(0,1),(1,2),(3,3):a", 5, "read_irregular"),
        (TIMED + "(0,1),(1,2):a\n(0,1),(2,2):b", 6, "read_irregular"),
        (TIMED + "(0,1),(1,2):(1,1),(2,2):a", 5, "read_irregular"),
        (TIMED + "(1,1),(0,2):a", 5, "read_irregular"),
        (TIMED + "(0,1),(1:a", 5, "pairs"),
        (TIMED + "(01/02/2024,1):a", 5, "01/02/2024"),
        (ARFF + "@attribute c {a}\n@data\n1,2,a\n1,a", 7, "3 cells"),
        (
            ARFF + "@attribute d date\n@attribute c {a}\n@data\n1",
            4,
            "neither the label",
        ),
        (RELATIONAL + r"'1,2\n3,4',a" + "\n'1,2", 9, "truncated"),
        (RELATIONAL + r"'1,2\n3,4',a" + "\n'1,2',a", 9, "2 channel"),
    ],
    ids=lambda value: repr(value)[-30:],
)
def test_errors_name_the_file_the_line_and_the_cause(read, text, line, cause):
    with pytest.raises(ValueError, match=f"sample, line {line}: .*{cause}"):
        read(text, **{} if cause == "label=" or "@" in str(text) else {"label": 0})


@pytest.mark.parametrize("text", ["", "\n \n", ",,\n", "label,t1\n", TS])
def test_file_without_series_is_an_error(read, text):
    with pytest.raises(ValueError, match="holds no data"):
        read(text)


@pytest.mark.parametrize(
    "text",
    [
        "@dimensions 2\n" + TS + "1.5,2:3,4:a\n5,6.5,7:8,9,1:b\n",
        TIMED + "(0,1.5),(1,2):a\n(0,3),(1,4.5):b\n",
        ARFF + "@attribute c {a,b}\n@data\n1.5,2,a\n3,4.5,b\n",
        RELATIONAL + "'1,2\\n3,4',a\n'5,6\\n7,8','b, c'\n",
    ],
)
def test_truncated_line_raises(read, text):
    for size in range(len(text)):
        if "\n" not in text[size - 1 : size + 1]:
            with pytest.raises(ValueError, match="sample"):
                read(text[:size])


@pytest.mark.parametrize("text", [TABLE, TS + "1,2:a", TIMED + "(0,1):a", RELATIONAL])
def test_corrupt_file_gives_array_or_value_error(read, rng, text):
    text += r"'1,2\n3,4',a" * (text is RELATIONAL)
    for _ in range(150):
        corrupted = list(text)
        for position in rng.integers(len(text), size=2):
            corrupted[position] = rng.choice(["", *" ,;:\t\n'\"(?@1"])
        try:
            outcome = read("".join(corrupted))[0].ndim
        except ValueError as error:
            outcome = str(error)
        assert outcome == 3 or "sample" in outcome


@pytest.mark.parametrize(
    ("file", "shape", "kind"),
    [
        ("arff_relational/RacketSports_TRAIN.arff", (151, 30, 6), "U"),
        ("arff_univariate/RacketSportsDimension1_TRAIN.arff", (151, 30, 1), "U"),
        ("ts_missing/MelbournePedestrian_TRAIN.ts", (1194, 24, 1), "i"),
        ("ts_regression/CardanoSentiment_TRAIN.ts", (74, 24, 2), "f"),
        ("ts_regression/Covid3Month_TRAIN.ts", (140, 84, 1), "f"),
        ("ts_timestamps/UnitTestTimeStamps_TRAIN.ts", (4, 4, 1), "i"),
        ("ts_unequal/JapaneseVowels_TRAIN.ts", (270, 26, 12), "i"),
        ("ucr2015_comma/Adiac_TRAIN", (390, 176, 1), "i"),
        ("ucr_whitespace/Coffee_TRAIN.txt", (28, 286, 1), "i"),
    ],
)
def test_real_files(data_home, file, shape, kind):
    X, y = read_series(data_home / "formats" / file)
    assert (X.shape, y.shape, y.dtype.kind) == (shape, shape[:1], kind)


@pytest.mark.parametrize(
    "name", ["BasicMotions", "DodgerLoopDay", "GunPoint", "PickupGestureWiimoteZ"]
)
def test_real_formats_of_one_data_set_agree(data_home, name):
    (X, y), *others = map(read_series, data_home.glob(f"formats/*/{name}_TRAIN*"))
    assert others
    for X_other, y_other in others:
        assert_array_equal(X_other, X, strict=True)
        assert_array_equal(y_other, y, strict=True)


def test_real_arff_matches_scipy(data_home):
    path = data_home / "formats/arff_univariate/ArrowHead_TRAIN.arff"
    rows = arff.loadarff(path)[0].tolist()
    X, y = read_series(path)
    assert X[..., 0].tolist() == [list(row[:-1]) for row in rows]
    assert y.tolist() == [int(row[-1]) for row in rows]
