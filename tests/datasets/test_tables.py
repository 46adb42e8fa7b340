import numpy as np
import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from odexp.core.errors import InputError
from odexp.datasets.labels.tables import PATIENT, Column, X, Y, read_points, read_table

EXPECTED = [("a.jpg", (1234.5, 56.0)), ("bü.jpg", (7.25, 890.0))]


def written(folder, text, name="table.csv"):
    (folder / name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return folder / name


def points(path):
    return [(row.image, row.point()) for row in read_table(path, (X, Y)).rows]


@pytest.mark.parametrize(
    "text",
    [
        "image,x,y\na.jpg,1234.5,56\nbü.jpg,7.25,890\n",
        "\ufeffIMAGE;X;Y\r\na.jpg;1234,5;56\r\nbü.jpg;7,25;890",
        "File name\tDisc X (px)\tcenter_y\ra.jpg\t1 234,5\t56\rbü.jpg\t7,250\t890\r",
        "Discs, in May\n\n,Image No,,X- Coordinate,Y - Coordinate,,\n,a.jpg,,1234.5,56,,\n,,,,\n,bü.jpg,,7.25,890\n",
        'sep=,\ny, image , x\n56, a.jpg , "1,234.5"\ny,image,x\n8.9e2,bü.jpg,+7.25\n',
        "image;x;y;comment\na.jpg;1.234,5;56;blurred, dark\n# checked\nbü.jpg;7,25;890;\nTotal;1241,75;946\n",
    ],
)
def test_a_table_reads_the_same_however_it_was_saved(tmp_path, text):
    assert points(written(tmp_path, text)) == EXPECTED


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("image;x;y\na.jpg;1.234;56\n", "line 2, x: 1.234 could have thousands or decimals"),
        ("image,x,y\na.jpg,12,5,56,5\n", "line 2: more cells than headings"),
        ("image,x,y\n\na.jpg,left,56\n", "line 3, x: 'left' is not a number"),
        ("image,x,y\na.jpg,inf,56\n", "not a number"),
        ("image,x,y\na.jpg,12,\n", "line 2: y is missing"),
        ("image,x,y\n,12,13\n", "line 2: the image's name is missing"),
        ("image,x,disc_x,y\n", "'x' and 'disc_x' could each be the x column"),
        ("a.jpg,12,13\n", "no line of headings"),
        ("", "no line of headings"),
        ('image,x,y,note\na.jpg,1,2,"dark\nb.jpg,3,4,\n', "line 2: a quotation mark is left open"),
        ("image,x,y\nbü.jpg,1,2".encode("cp1252"), "not UTF-8"),
        ("image,x,y\na.jpg,1,2".encode("utf-16"), "not UTF-8"),
    ],
)
def test_an_ambiguous_or_faulty_table_is_refused(tmp_path, text, message):
    with pytest.raises(InputError, match=f"table.csv.*{message}"):
        points(written(tmp_path, text))


@pytest.mark.parametrize("text", ["path\nMüller, A/1.jpg\n", 'Cohort\nimage_id,path\n7,"Müller, A/1.jpg"\n'])
def test_a_table_of_paths_needs_no_other_column(tmp_path, text):
    assert [row.image for row in read_table(written(tmp_path, text)).rows] == ["Müller, A/1.jpg"]


def test_other_columns_are_kept_as_typed(tmp_path):
    table = read_table(written(tmp_path, "image;id;VCDR;note;note\na;007;0,5;NA\n"), [Column("vcdr", numeric=True)])
    assert table.other_headings == ["id", "note", "note (5)"]
    assert table.rows[0].as_typed() == {"image": "a", "id": "007", "VCDR": "0,5", "note": "NA", "note (5)": ""}
    assert table.rows[0].number("vcdr") == 0.5


def test_other_numbers_settle_a_thousands_mark(tmp_path):
    assert points(written(tmp_path, "image;x;y\na;1.234;56,5\n")) == [("a", (1234, 56.5))]
    assert points(written(tmp_path, "image;x;y\na;1.234;56.5\n")) == [("a", (1.234, 56.5))]


def test_a_workbook_with_a_title_a_cover_sheet_and_merged_cells(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["About this study"])
    sheet = book.create_sheet("labels")
    for row in (["Discs"], [], ["Image", "x", "y", "Patient ID"], ["a.jpg", 1234.5, 56, 17], ["bü.jpg", "7,25", 890]):
        sheet.append(row)
    sheet.merge_cells("D4:D5")
    book.save(tmp_path / "table.xlsx")
    assert points(tmp_path / "table.xlsx") == EXPECTED
    assert [row.text("patient") for row in read_table(tmp_path / "table.xlsx", [PATIENT]).rows] == ["17", "17"]

    book.copy_worksheet(sheet)
    book.save(tmp_path / "table.xlsx")
    with pytest.raises(InputError, match="each hold a table"):
        read_table(tmp_path / "table.xlsx")


@given(
    st.lists(st.tuples(st.integers(0, 999_999), st.integers(0, 999_999)), min_size=1, max_size=5),
    st.sampled_from([(" , ", "."), (",", "."), (";", ","), ("\t", ","), ("\t", "."), ("  ", "."), (" ", ",")]),
    st.sampled_from(["", "\ufeff", "x y\n", "Expert 1, first pass\n\n"]),
    st.sampled_from(["\n", "\r\n", "\n\n"]),
)
def test_points_round_trip(tmp_path_factory, hundredths, marks, top, ending):
    (separator, decimal), expected = marks, np.array(hundredths) / 100
    lines = [separator.join(f"{value:.2f}".replace(".", decimal) for value in point) for point in expected]
    path = written(tmp_path_factory.mktemp("p"), top + ending.join(lines), "points.txt")
    assert read_points(path) == pytest.approx(expected)


def test_headings_give_the_order_of_points(tmp_path):
    assert read_points(written(tmp_path, "Y,X\n1,2\n")).tolist() == [[2, 1]]


@pytest.mark.parametrize("text", ["286,793 , 244,640\n", "286.7 , 244.6\n288.0\n", "1,2\n3,four\n", ""])
def test_faulty_points_are_refused(tmp_path, text):
    with pytest.raises(InputError, match=r"points\.txt"):
        read_points(written(tmp_path, text, "points.txt"))
