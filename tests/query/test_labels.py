import pytest
from PIL import Image

from samehand import SamehandError
from samehand.query.labels import read_labels

ROWS = "path,writer,page\na.png,1\nb.png,1\nc.png,2\n"


@pytest.fixture
def read(tmp_path):
    for name, grey in {"a": 0, "b": 1, "c": 2, "copy": 0}.items():
        Image.new("L", (8, 8), grey).save(tmp_path / f"{name}.png")
    leaf = Image.new("L", (8, 8))
    leaf.save(tmp_path / "book.tif", save_all=True, append_images=[leaf, leaf])

    def read(content):
        (tmp_path / "labels.csv").write_text(content)
        return read_labels(tmp_path / "labels.csv", most_pages=6)

    return read


def test_a_page_counts_once_and_a_book_only_for_its_labelled_pages(read):
    labels = read(ROWS + "a.png,1,1\ncopy.png,1\nbook.tif,2,3\n")
    assert sorted((page.writer, page.page) for page in labels.pages) == [
        *[("1", 1)] * 2,
        ("2", 1),
        ("2", 3),
    ]
    assert (len(labels.files), labels.repeats, labels.unlabelled) == (4, 2, 2)


def test_the_order_of_rows_is_forgotten(read):
    assert read(ROWS).pages == read("path,writer\nc.png,2\nb.png,1\na.png,1\n").pages


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (ROWS + "./a.png,2,1", "line 5: .*writer '2', but line 2 gives the same page .* '1'"),
        (ROWS + "copy.png,2", "line 5: .*line 2 gives its copy 'a.png'"),
        (ROWS + "book.tif,2", "line 5: 'book.tif' has 3 pages"),
        (ROWS + "book.tif,2,4", "line 5: 'book.tif' has no page 4"),
        (ROWS + "d.png,2\ne.png,2", "line 5: there is no file 'd.png'.*no file: 1"),
        (ROWS + ".,2", "line 5: there is no file"),
        (ROWS + "s3://bucket/a.png,2", "line 5: .* is a URL"),
        (ROWS + "labels.csv,2", "line 5: 'labels.csv' is not named as a scan"),
        ("path,writer\na.png,Ann Lee\nb.png,ann  lee", "line 3: .*'Ann Lee' on line 2"),
        ("path,writer\n", "no rows"),
        ("path,writer\na.png,1\nb.png,1", "one writer"),
        ("path,writer\na.png,1\ncopy.png,1\nb.png,2", "two different pages"),
        (ROWS + "gone.png,3\n" * 4, "more than 6 pages"),
    ],
)
def test_labels_that_cannot_be_scored_are_refused(read, content, message):
    with pytest.raises(SamehandError, match=message):
        read(content)


def test_unlabelled_pages_count_towards_the_limit(read, tmp_path):
    Image.new("L", (8, 8), 3).save(tmp_path / "d.png")
    with pytest.raises(SamehandError, match="more than 6 pages"):
        read(ROWS + "d.png,2\nbook.tif,2,1")
