import csv
import html.parser
import json
import os
import shutil
import subprocess
from pathlib import Path

import duckdb
import numpy as np
import pytest
from PIL import Image

from fastclust.cli.files import source

SCRIPT = "<script>alert(1)</script>"


def write(path, rows, **options):
    with Path(path).open("w", newline="", encoding="utf-8") as file:
        csv.writer(file, **options).writerows(rows)


def read(path, **options):
    with Path(path).open(newline="", encoding="utf-8-sig") as file:
        return list(csv.reader(file, **options))


def test_cells_names_and_the_delimiter_stay_as_they_were(run):
    rows = [["", "x", "x", ' a "b"; c\'', "Cluster"]]
    rows += [[f"00{i}", f"{i % 2}.50", "1e3", f" two\r\nlines; é{i}", "NA"] for i in range(5)] + [
        [""] * 5
    ]
    write("it's.csv", rows, delimiter=";")
    run('kmeans "it\'s.csv" -k 2 -o "o\'ut.csv"')
    written = read("o'ut.csv", delimiter=";")
    assert [row[:-1] for row in written] == rows
    assert (written[0][-1], written[-1][-1]) == ("cluster_2", "")


def test_formulas_get_an_apostrophe_and_numbers_do_not(run):
    cells = ["=1+1", "@SUM(A1)", "+cmd", "-2+3", "\t=1", " =1", "-1.5", "+4", "-", "a=b", "-1e-3"]
    rows = [["=name", "x"], *([cell, i % 2] for i, cell in enumerate(cells))]
    write("a.csv", rows)
    assert "run them: 7 " in run("kmeans a.csv -k 2 --columns x -o out.csv")
    assert [row[0] for row in read("out.csv")] == [
        "'" * (i < 7) + row[0] for i, row in enumerate(rows)
    ]
    run("kmeans a.csv -k 2 --columns x -o out.csv --verbatim")
    assert [row[0] for row in read("out.csv")] == [row[0] for row in rows]


def test_another_encoding_is_written_as_marked_utf_8(run):
    Path("a.csv").write_bytes("é,x\na,1\nb,2\nc,9\n".encode("cp1252"))
    run("kmeans a.csv -k 2 --encoding cp1252 -o out.csv")
    assert Path("out.csv").read_bytes().startswith("\ufeffé,x,cluster\n".encode())


@pytest.mark.parametrize("suffix", ["parquet", "csv.gz"])
def test_many_rows_keep_their_order_and_types(run, suffix):
    query = 'SELECT i AS id, (i * 7919 % 1000 < 300)::INT AS "x""y" FROM range(300000) t(i)'
    duckdb.sql(query).write_parquet("a.parquet")
    run(f"kmeans a.parquet -k 2 -o out.{suffix}")
    ids, x, labels = duckdb.sql(f"FROM 'out.{suffix}'").fetchnumpy().values()
    assert (ids == np.arange(300_000)).all()
    assert ((x == x[0]) == (labels == labels[0])).all()


@pytest.mark.parametrize("option", ["-o", "--save", "--report"])
def test_the_input_is_never_overwritten(run, people, option):
    Path("link.csv").symlink_to("people.csv")
    Path("twin.csv").hardlink_to("people.csv")
    for name in ("people.csv", "./link.csv", "twin.csv"):
        assert "never overwritten" in run(f"kmeans people.csv -k 3 {option} {name}", fails=True)
    assert Path("people.csv").read_text().split() == people


def test_a_failed_write_keeps_the_earlier_output(run, people, monkeypatch):
    def fail(sheet, path, *_, **__):
        path.write_text("half")
        raise OSError("No space left on device")

    Path("out.csv").write_text("earlier")
    monkeypatch.setattr(source, "write_labelled", fail)
    assert "No space" in run("kmeans people.csv -k 3 -o out.csv", fails=True)
    assert (Path("out.csv").read_text(), len(list(Path().iterdir()))) == ("earlier", 2)


def test_an_array_comes_back_with_its_clusters(run):
    X = np.array([[0, 1], [0, 2], [200, 1], [201, 2]], np.uint8)
    np.save("a.npy", X)
    for name in ("o.npy", "o.npz", "o.csv"):
        run(f"kmeans a.npy -k 2 -o {name}")
    expected = np.c_[X, np.load("o.npz")["cluster"]]
    assert (
        np.load("o.npy").tolist() == expected.tolist() == np.array(read("o.csv")[1:], int).tolist()
    )


def test_a_picture_is_reduced_upright_with_its_transparency(run):
    pixels = np.array([[[0, 0, 0, 255], [2, 2, 2, 9], [250, 0, 0, 255]]], np.uint8)
    (exif := Image.Exif()).update({0x0112: 6, 0x013B: "the owner"})
    Image.fromarray(pixels).save("a.png", exif=exif)
    run("kmeans a.png -k 2 -o out.png --save model")
    run("predict model a.png -o again.png")
    for name in ("out.png", "again.png"):
        with Image.open(name) as picture:
            assert np.asarray(picture).tolist() == [
                [[1, 1, 1, 255]],
                [[1, 1, 1, 9]],
                [[250, 0, 0, 255]],
            ]
            assert not picture.getexif()


class Page(html.parser.HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.tags, self.sources, self.texts = set(), [], []
        self.feed(text)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.sources += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, text):
        self.texts.append(text)


@pytest.fixture
def hostile(run, people):
    Path("a.csv").write_text(
        "\n".join(people).replace("income", SCRIPT).replace(",b,", f",{SCRIPT},")
    )


@pytest.mark.parametrize(
    "command",
    [
        "kmeans -k auto",
        "gmm -k 1",
        "kmedoids -k 3 --metric gower",
        "kmedoids -k 2 --metric levenshtein --columns town",
        "dbscan --eps 1e-9",
    ],
)
def test_the_report_is_self_contained_and_names_stay_text(run, hostile, command):
    run(command.replace(" ", " a.csv --report report.html ", 1))
    page = Page(Path("report.html").read_text(encoding="utf-8"))
    assert "script" not in page.tags
    assert any(SCRIPT in text for text in page.texts)
    assert page.sources
    assert all(each.startswith("data:image/png") for each in page.sources)
    assert json.loads(page.texts[page.texts.index("As JSON") + 1])["format"] == "fastclust record"


@pytest.mark.skipif(not shutil.which("chromium"), reason="it needs chromium on the PATH")
def test_a_browser_shows_a_hostile_name_as_text(run, hostile):
    run("kmeans a.csv -k 3 --report report.html")
    flags = "headless disable-gpu no-first-run dump-dom"
    flags += " disable-background-networking disable-component-update"
    flags += " no-sandbox" * (hasattr(os, "geteuid") and os.geteuid() == 0)
    command = ["chromium", *(f"--{flag}" for flag in flags.split()), "--user-data-dir=profile"]
    shown = subprocess.run(
        [*command, Path("report.html").resolve().as_uri()],
        capture_output=True,
        text=True,
        timeout=120,
        check=True,
    )
    page = Page(shown.stdout)
    assert "script" not in page.tags
    assert SCRIPT in page.texts


def test_a_table_without_names_is_written_without_them(run):
    write("a.csv", rows := [["1.5", "2"], ["2", "1"], ["9", "9"]])
    run("kmeans a.csv -k 2 -o out.csv")
    assert [row[:-1] for row in read("out.csv")] == rows
