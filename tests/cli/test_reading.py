import bz2
import gzip
import lzma
from compression import zstd

import duckdb
import numpy as np
import pytest
from PIL import Image

from fastclust.cli.main import main
from tests.support import run_python

ROWS = [(1.5, 10), (2.5, 10), (3.5, 10), (8.5, 20), (9.5, 20), (10.5, 20)]
LINES = [f"{x},{y}" for x, y in ROWS]


@pytest.fixture
def cluster(tmp_path, capsys):
    """Run `kmeans -k 2` on a file, written first if there is text. Return the status and output."""

    def run(name, text=None, *options):
        if text is not None:
            (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        status = main(["kmeans", str(tmp_path / name), "-k", "2", *options])
        printed = capsys.readouterr()
        return status, " ".join((printed.err if status else printed.out).split())

    return run


@pytest.mark.parametrize(
    ("name", "save"),
    [
        ("a.npy", np.save),
        ("a.npz", np.savez),
        ("b.npz", lambda path, X: np.savez(path, labels=[1], X=X)),
    ],
)
def test_arrays(cluster, tmp_path, name, save):
    save(tmp_path / name, ROWS)
    status, output = cluster(name)
    assert status == 0
    assert "sizes 3 3 inertia 4 iterations 2 (converged)" in output
    assert " time " in output


@pytest.mark.parametrize(("mode", "columns"), [("RGB", 3), ("RGBA", 3), ("L", 3), ("I;16", 1)])
def test_an_image_is_one_row_a_pixel(cluster, tmp_path, mode, columns):
    image = Image.new(mode, (4, 2))
    image.putpixel((0, 0), 200)
    image.save(tmp_path / "a.PNG")
    output = cluster("a.PNG")[1]
    assert f"8 rows x {columns} columns" in output
    assert "inertia 0 " in output


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("\n".join(["x,y", *LINES]), []),
        ("\n".join(LINES), []),
        ("\r\n".join(["\ufeffx,y", *LINES, "", ""]), []),
        ("\n".join(["x,y", *LINES]).replace(",", "\t"), []),
        ("\n".join(["x,y", *LINES]).replace(",", ";").replace(".", ","), ["--decimal", ","]),
        ("\n".join(["Survey results", "x,y", *LINES]), []),
        ("\n".join(["x,y", *LINES[:3], ",", "NA,7", "3,n/a", *LINES[3:]]), []),
        ("\n".join(["name,1990,2000,2010", *(f"row,{line},0" for line in LINES)]), []),
        ("\n".join(['"x""); DROP TABLE cells; --",y', *LINES]), []),
    ],
)
def test_a_table_gives_one_result_however_it_is_saved(cluster, text, options):
    assert "sizes 3 3 inertia 4 " in cluster("table [1].csv", text, "--scale", "none", *options)[1]


def test_a_table_is_standardised_without_its_text_and_row_numbers(cluster):
    lines = [f"{i},n{i},{i % 2},{1000 * (i % 2)},0.1" for i in range(12)]
    output = cluster("a.csv", "\n".join(["id,name,x,y,same", *lines, "12,n,,,"]), "--threads", "1")[
        1
    ]
    for part in (
        "columns: x, y, same",
        "empty: name",
        "row numbers: id",
        "missing values: 1",
        "variance 1",
        "inertia 0 ",
        "1 thread",
    ):
        assert part in output


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("absent.csv", None, "is not a file"),
        (
            "a.csv",
            "x,y\n1,2\n3,#DIV/0!\n5,6",
            "'y' is mostly numbers, but data row 2 has '#DIV/0!'",
        ),
        ("a.csv", "x;y\n1,5;2\n3,5;4", "--decimal"),
        ("a.csv", "x,y\n$1,2\n$3,4", "data row 1 has '$1'"),
        ("a.csv", "x,y\na,b\nc,d", "no column of numbers"),
        ("a.csv", "x,y\n1,\n,2", "has a missing value"),
        ("a.csv", "x,y\n1,2\n3,4".encode("utf-16"), "UTF-8"),
        ("a.csv", "x,y\n1,2", "number only 1"),
        ("a.csv", "", "is empty"),
        pytest.param("a.csv", "x,y\n" + "1,2\n" * 100 + "1,2,3\n" * 20, "Line 102", id="ragged"),
        ("a.csv", "x,y,z\n1,2,3\n4,5\n6,7,8\n", "same number of cells"),
        ("a.csv", "x y\n1 2\n4 5\n", "--delimiter"),
        ("a.npy", "not an array", "damaged"),
        ("a.png", "not an image", "cannot identify image"),
    ],
)
def test_a_bad_file_gets_a_message_and_a_failing_status(cluster, name, text, message):
    status, output = cluster(name, text)
    assert status == 1
    assert message in output


def test_the_demo_writes_a_picture_in_16_colours(tmp_path):
    run_python("-m", "fastclust", "demo", "-o", str(tmp_path / "out.png"))
    with Image.open(tmp_path / "out.png") as picture:
        assert (picture.size, len(picture.getcolors())) == ((640, 427), 16)


@pytest.mark.parametrize(("first", "rows"), [("1,2", 4), ("NA,2.5", 3), ("1e200,2", 4)])
def test_a_first_line_of_numbers_is_data(cluster, first, rows):
    output = cluster("a.csv", f"{first}\n3,4\n10,11\n12,15")[1]
    assert f"{rows} rows x 2 columns" in output
    assert "the first line is data" in output


TABLE = "größe,y\n1200.5,10\n1201.5,10\n1202.5,10\n1208.5,20\n1209.5,20\n1210.5,20\n"
GERMAN = TABLE.replace(",", ";").replace(".", ",")


@pytest.mark.parametrize(
    ("name", "content", "options"),
    [
        ("a.csv", TABLE.encode("cp1252"), ["--encoding", "cp1252"]),
        ("a.txt", TABLE.replace(",", "\t").encode("utf-16"), ["--encoding", "utf-16"]),
        ("a.csv.gz", gzip.compress(TABLE.encode(), mtime=0), []),
        ("a.csv.gz", gzip.compress(TABLE.encode("cp1252"), mtime=0), ["--encoding", "cp1252"]),
        ("a.csv.zst", zstd.compress(("Sales\nof 2024\n" + TABLE).encode()), []),
        ("a.csv.zst", zstd.compress(TABLE.encode("cp1252")), ["--encoding", "cp1252"]),
        ("a.csv.xz", lzma.compress(TABLE.encode()), []),
        ("a.csv", "Sales 2024,\n,\n" + TABLE, []),
        ("a.csv", GERMAN.replace("\n1", "\n1."), ["--thousands", "."]),
        ("a.csv", GERMAN.replace("\n1", "\n1\xa0"), ["--thousands", " ", "--decimal", ","]),
        ("a.csv", TABLE.replace(",", ";").replace("\n1", "\n1,"), ["--thousands", ","]),
        ("a.csv", TABLE + "#DIV/0!,3\n-999,4\n", ["--na", "#DIV/0!", "--na", "-999"]),
        ("a.csv", TABLE.replace("\n1", "\n\u22121"), []),
    ],
    ids=range(13),
)
def test_options_read_a_table_as_it_was_saved(cluster, name, content, options):
    output = cluster(name, content, "--scale", "none", *options)[1]
    assert "columns: größe, y" in output
    assert "sizes 3 3 inertia 4 " in output


@pytest.mark.parametrize(
    ("suffix", "codec"), [("gz", gzip), ("zst", zstd), ("bz2", bz2), ("xz", lzma)]
)
def test_a_compressed_table_is_read_whole_or_refused(cluster, suffix, codec):
    name, text = f"a.csv.{suffix}", b"x,y\n" + b"".join(b"%05d,1\n" % i for i in range(50_000))
    packed = codec.compress(text)
    assert "50,000 rows" in cluster(name, packed, "--columns", "x")[1]
    for damaged in (packed[: len(packed) * 2 // 3], text):
        assert f"{name} is damaged" in cluster(name, damaged)[1]


def test_a_table_that_fails_its_checksum_is_refused(cluster):
    stored = gzip.compress(TABLE.encode(), compresslevel=0)
    assert "is damaged" in cluster("a.csv.gz", stored.replace(b"1201", b"1901"))[1]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (TABLE.encode("cp1252"), "--encoding"),
        ('x,y\n"1,200",1\n950,2\n800,3', "--thousands ','"),
        ("x;y\n1.200;1\n950;2\n800;3", "--thousands '.'"),
        ("x,y\n12 kg,1\n13 kg,2\n14 kg,3", "--exclude"),
        ("x,y\r\n1,2\r\n3,4\n5,6\r\n7,8\n", "line end"),
        ("x,y\n1,2\n3,4\n  \n5,6\n7,8\n", "Line 4"),
        ("x,y\n", "no rows"),
    ],
)
def test_an_ambiguous_table_gets_its_cause_named(cluster, content, message):
    status, output = cluster("a.csv", content)
    assert status == 1
    assert message in output


def test_totals_shuffled_ids_and_earlier_labels_are_not_clustered(cluster):
    lines = [f"n,{100 + i * 7 % 13},{1 + i % 2},{i % 3}" for i in range(12)]
    output = cluster("a.csv", "\n".join(["name,CustomerID,x,cluster", *lines, "Total,,18,"]))[1]
    for part in ("columns: x ", "totals: data row 13", "numbers: CustomerID", "sizes 6 6"):
        assert part in output


def test_parquet_columns_of_any_type(cluster, tmp_path):
    query = """SELECT (i % 2)::DECIMAL(4, 1) AS x, (i % 2)::VARCHAR AS y, DATE '2020-01-01' AS day,
        [i] AS list, if(i = 0, NULL, i % 2)::UTINYINT AS z FROM range(9) t(i)"""
    duckdb.sql(query).write_parquet(str(tmp_path / "a.parquet"))
    output = cluster("a.parquet")[1]
    for part in ("columns: x, y, z", "empty: day, list", "sizes 4 4 inertia 0"):
        assert part in output
    duckdb.sql("SELECT if(i = 5, 'inf'::DOUBLE, i) x FROM range(9) t(i)").write_parquet(
        str(tmp_path / "b.parquet")
    )
    assert "data row 6 has 'inf'" in cluster("b.parquet")[1]
    assert "damaged" in cluster("c.parquet", "not Parquet")[1]


@pytest.mark.parametrize(
    ("head", "line", "options"),
    [
        ("Weight, kg;Height, cm\n", "{},50;{},00", ["--decimal", ","]),
        ("", "{},50;{},00", ["--decimal", ","]),
        ("Length, mm\tMass, g\n", "{},50\t{},00", ["--decimal", ","]),
        ("Sales,,\nname,2019,2020\n", "a,{}.5,{}", []),
        ("name,2023,2021\n", "a,{}.5,{}", []),
        (",0,1\n", "a,{}.5,{}", []),
        ("Name;01.01.2020;01.02.2020\n", "a;{}.5;{}", []),
        ("NA,NA\n", "{}.5,{}", []),
    ],
)
def test_names_are_told_from_data_and_marks_from_delimiters(cluster, head, line, options):
    text = head + "\n".join(line.format(int(x), y) for x, y in ROWS)
    assert "sizes 3 3 inertia 4 " in cluster("a.csv", text, "--scale", "none", *options)[1]


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("1,21\n2,50\n9,10\n", ["--decimal", ","], "--delimiter"),
        ("name,x\na,1\nb,2\nname,x,y\nc,9,9\nd,8,9\ne,1,1\nf,2,1", [], "--skip-rows 3"),
        ("x,y\n1,2\n3,4\n".encode("utf-16-le"), [], "--encoding"),
        ("x,w\n1,0\n2,0\n3,\n", ["--weights", "w"], "'w' has none"),
        ("x,y\n18kg,1\n19kg,2\n20kg,3\n", [], "--exclude"),
    ],
)
def test_nothing_doubtful_is_read_in_silence(cluster, text, options, message):
    status, output = cluster("a.csv", text, *options)
    assert status == 1
    assert message in output


def test_rows_labelled_as_totals_are_left_out(cluster):
    lines = [f"{i + 1},{line}" for i, line in enumerate(LINES)]
    output = cluster(
        "a.csv", "\n".join(["id,x,y", *lines, "Total,36,91", "Mean,6,15"]), "--scale", "none"
    )[1]
    assert "totals: data row 7, 8" in output
    assert "sizes 3 3 inertia 4 " in output


def test_a_category_named_average_is_no_total(cluster):
    lines = [f"{('good', 'average')[i % 2]},{line}" for i, line in enumerate(LINES)]
    assert "sizes 3 3 " in cluster("a.csv", "\n".join(["rating,x,y", *lines]))[1]


def test_years_under_a_line_of_headings_are_not_taken_for_data(cluster):
    text = "\n".join(["Votes,,Share", "state,1960,1964", *(f"s,{line}" for line in LINES)])
    status, output = cluster("a.csv", text)
    assert status
    assert "Line 2 " in output
    assert "--skip-rows 1" in output
    assert "6 rows x 2 columns columns: 1960, 1964" in cluster("a.csv", None, "--skip-rows", "1")[1]
    assert "7 rows" in cluster("a.csv", None, "--header")[1]
