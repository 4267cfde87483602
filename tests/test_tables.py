import csv
import io

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bestshot import SourceError
from bestshot.core.tables import read_table
from bestshot.detection.mot import read_mot


def read(folder, content):
    (folder / "t.csv").write_bytes(content if isinstance(content, bytes) else content.encode())
    rows = read_table(folder / "t.csv", ("image", "score"), numbers=["score"])
    return [(row.path("image").relative_to(folder).as_posix(), row.number("score")) for row in rows]


@given(
    st.lists(
        st.tuples(st.from_regex(r'd/[a-z][a-z,;" é]{0,5}\.jpg', fullmatch=True), st.integers(-9999, 9999)), min_size=1
    ),
    st.sampled_from(",;\t"),
    st.sampled_from(["\n", "\r\n", "\r"]),
    st.sampled_from(["", "\ufeff", "Ratings, May\n\n", "sep=;\n"]),
    st.booleans(),
)
def test_a_saved_table_reads_as_the_clean_one(tmp_path_factory, rows, separator, newline, head, european):
    text = io.StringIO()
    writer = csv.writer(text, delimiter=separator, lineterminator=newline)
    writer.writerow(["Score ", "note", "IMAGE"])
    for image, hundredths in rows:
        score = str(hundredths / 100)
        writer.writerow([score.replace(".", ","), "", image.replace("/", "\\")] if european else [score, "x", image])
        writer.writerow([""] * 3 * european)
    assert read(tmp_path_factory.mktemp("t"), head + text.getvalue()) == [(image, n / 100) for image, n in rows]


@pytest.mark.parametrize("number", ["1,234.5", "1.234,5", "1\u00a0234,5", "1234,5"])
def test_thousands_beside_a_decimal_mark(tmp_path, number):
    assert read(tmp_path, f"image;score\na;{number}") == [("a", 1234.5)]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "found no header with the columns image, score"),
        ("image,score\na,good", "line 2: score is 'good', not a plain number"),
        ("image,score\na,nan", "line 2: score is 'nan'"),
        ("image,score\n\na,", "line 3: score is empty"),
        ("image,score\na,3,5", "line 2: more cells than the header has"),
        ("image;score\na;1,234", "line 2: score is '1,234', which may be a decimal or thousands"),
        ("image;score\na;0,5\nb;1.234", "line 3: score is '1.234', which may be"),
        ("image,score,Score\na,1,2", "line 1: two columns are called score"),
        ("image,score\né,1".encode("latin-1"), "line 2: not UTF-8 text"),
    ],
)
def test_what_is_unclear_is_named(tmp_path, content, message):
    with pytest.raises(SourceError, match=message):
        read(tmp_path, content)


@pytest.mark.parametrize(
    "text",
    [
        "2,-1,10.5,20,30,40,0.9,-1,-1,-1\n",
        "frame,id,x,y,w,h,conf\r\n2;-1;10,5;20;30;40;0,9\r\n",
        "2 -1 10.5 20 30 40 0.9",
    ],
)
def test_mot_files(tmp_path, text):
    (tmp_path / "det.txt").write_text(text)
    ((frame, faces),) = read_mot(tmp_path / "det.txt").items()
    assert (frame, faces.box_xywh.tolist(), faces.confidence.tolist(), faces.track) == (
        1,
        [[9.5, 19, 30, 40]],
        [0.9],
        None,
    )


def test_a_mot_file_that_counts_from_zero_is_refused(tmp_path):
    (tmp_path / "det.txt").write_text("0,1,10,20,30,40")
    with pytest.raises(SourceError, match="line 1: frame is 0"):
        read_mot(tmp_path / "det.txt")


@pytest.mark.parametrize("first", ["1,1,10,20,3O,40,1", "1,1,10,20", "1,1,,20,30,40,1", "l,1,10,20,30,40,1"])
def test_a_bad_first_row_is_no_title(tmp_path, first):
    (tmp_path / "det.txt").write_text(f"Door, 2026\n{first}\n2,1,10,20,30,40,1\n")
    with pytest.raises(SourceError, match="line 2"):
        read_mot(tmp_path / "det.txt")


def test_a_mot_row_that_is_flagged_0_is_ignored(tmp_path):
    (tmp_path / "gt.txt").write_text("1,1,10,20,30,40,0,8,1\n1,2,50,20,30,40,1,1,1\n2,1,10,20,30,40,0,8,1\n")
    assert {frame: faces.track.tolist() for frame, faces in read_mot(tmp_path / "gt.txt").items()} == {0: [2]}
