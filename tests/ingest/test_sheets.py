import csv
import unicodedata

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from samehand import SamehandError
from samehand.ingest import sheets
from samehand.ingest.sheets import read_sheet

CLEAN = 'path,writer,page\nbox/a.png,007,\nbox/é.tif,"Müller, Zoë",2\n'


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "box").mkdir()
    (tmp_path / "box/a.png").touch()
    (tmp_path / "box/é.tif").touch()
    return tmp_path


def read(folder, content, required=("writer",)):
    (folder / "sheet.csv").write_bytes(content.encode() if isinstance(content, str) else content)
    return list(read_sheet(folder / "sheet.csv", required))


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        "\ufeff" + CLEAN,
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.rstrip(),
        CLEAN.replace("/", "\\"),
        CLEAN.replace("box/", "./BOX/"),
        CLEAN.replace(".png", "").replace(".tif", ".TIF"),
        CLEAN.replace(",2", ",2.0"),
        CLEAN.replace(",2", ",2.00E+00"),
        CLEAN.replace(" Zoë", "\u00a0 Zoë\u200f"),
        CLEAN.replace("007", "\x1b[32m007\x1b[0m\x1b"),
        CLEAN.replace("\n", ",,\n"),
        CLEAN.replace("\n", "\n\n,,\n  \n"),
        CLEAN.replace("007,\n", "007\npath,writer,page\n"),
        CLEAN.replace("path,writer,page", " Path\u00a0,WRITER , Page"),
        unicodedata.normalize("NFD", CLEAN),
        '"Hands" of box 1; path and writer,,\n\n' + CLEAN,
        "sep=;\npath;writer;page\nbox/a.png;007;\nbox/é.tif;Müller, Zoë;2\n",
        "path\twriter\tpage\nbox/a.png\t007\t\nbox/é.tif\tMüller, Zoë\t2\n",
        ',page,writer,path\n0,,007,box/a.png\n1, 2, "Müller, Zoë", box/é.tif \n',
        '"path";"writer";"page"\n"box/a.png";"007";""\n"box/é.tif";"Müller, Zoë";"2"\n',
    ],
)
def test_a_file_as_people_save_it_reads_as_a_clean_one(folder, content):
    assert [(row.path, row.page, row.cells) for row in read(folder, content)] == [
        (str(folder / "box/a.png"), None, {"writer": "007"}),
        (str(folder / "box/é.tif"), 2, {"writer": "Müller, Zoë"}),
    ]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("Title\nfile;writer\na;b", "columns path and writer.*'file', 'writer'"),
        (CLEAN.encode("cp1252"), "line 3: this is not UTF-8.*CSV UTF-8"),
        (CLEAN.encode("utf-16"), "not UTF-8"),
        ("path,writer\nbox/a.png,x\n".encode("utf-16-le"), "line 1: this is not UTF-8"),
        ("path,writer\nb\0x/a.png,x\n", "line 2: this is not UTF-8"),
        pytest.param("path," * 1000 + "writer", "more than 1,000 columns", id="wide"),
        pytest.param(
            "path,writer\n" + "a/" * 60_000 + ",x", "line 2: the path has over", id="deep"
        ),
        ("path,writer,Writer\n", "line 1: two columns are named 'writer'"),
        ("path,writer\n\na.png,Müller, Zoë\n", "line 3: 'Zoë' stands beyond the last column"),
        ("path,writer,,\na.png,Müller, Zoë,\n", "line 2: 'Zoë' stands beyond the last column"),
        ('path,writer\na.png,"x\nb.png,y\n', "line 2: .*double quote"),
        ('Title\npath,writer\na.png,"x\ny"\nb.png,\n', "line 5: .*'b.png' has no writer"),
        ("path,writer\n,x\n", "line 2: .*'x' has no path"),
        *((f"path,writer,page\na,x,{page}", f"'{page}' is not") for page in ("0", "1.5", "12r")),
    ],
)
def test_what_cannot_be_read_is_refused_with_its_line(folder, content, message):
    with pytest.raises(SamehandError, match=message):
        read(folder, content)


def test_a_name_that_matches_several_files_is_refused_unless_one_is_exact(folder):
    (folder / "box/a.jpg").touch()
    assert read(folder, "path\nbox/A.jpg", ())[0].path == str(folder / "box/a.jpg")
    with pytest.raises(SamehandError, match=r"line 2: 'box/a' could mean .*a\.jpg or .*a\.png"):
        read(folder, "path\nbox/a", ())


def test_urls_absent_files_and_other_columns_are_left_to_the_caller(folder):
    paths = ["s3://Bucket/a//b.tif", "https://example.org/a/../b?c=1", "gone.png", folder / "box"]
    rows = read(folder, "path;Shelf mark\n" + "".join(f"{path};01\n" for path in paths), ())
    assert [row.path for row in rows] == [*paths[:2], str(folder / "gone.png"), str(paths[3])]
    assert [row.is_url for row in rows] == [True, True, False, False]
    assert rows[0].cells == {"Shelf mark": "01"}


def test_an_address_that_was_given_a_capital_is_still_one(folder):
    (row,) = read(folder, "path\nHttps://example.org/M?token=hush", ())
    assert row.path == "https://example.org/M?token=hush"
    assert "hush" not in row.written


def test_steps_back_do_not_multiply_the_matches(folder):
    (folder / "BOX").mkdir()
    (row,) = read(folder, "path\n" + "Box/../" * 8 + "box/A", ())
    assert row.path == str(folder / "box/a.png")


def test_a_row_must_pick_a_page_that_its_file_has(folder):
    unnumbered, second = read(folder, CLEAN)
    assert (unnumbered.page_among(1), second.page_among(3)) == (1, 2)
    with pytest.raises(SamehandError, match=r"line 2: 'box/a\.png' has 3 pages"):
        unnumbered.page_among(3)
    with pytest.raises(SamehandError, match=r"line 3: .* has no page 2"):
        second.page_among(1)


def test_a_file_past_the_limit_is_refused(folder, monkeypatch):
    monkeypatch.setattr(sheets, "MAX_BYTES", len(CLEAN.encode()) - 1)
    with pytest.raises(SamehandError, match="larger than"):
        read(folder, CLEAN)


@settings(max_examples=60, derandomize=True, deadline=None, database=None)
@given(
    st.lists(st.text("a0,;\t|\"\n' ع").map(str.strip).filter(bool), max_size=5),
    st.sampled_from(",;\t"),
)
def test_any_value_survives_any_separator(tmp_path_factory, writers, separator):
    sheet = tmp_path_factory.getbasetemp() / "written.csv"
    with sheet.open("w", encoding="utf-8", newline="") as file:
        rows = [("path", "writer"), *(("a.png", writer) for writer in writers)]
        csv.writer(file, delimiter=separator).writerows(rows)
    assert [row.cells["writer"] for row in read_sheet(sheet, ["writer"])] == [
        " ".join(w.split()) for w in writers
    ]
