import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone

import fastclust
from fastclust.kmeans.minibatch.fit import Settings
from tests.support import run_python, same_clusters

COMMANDS = [
    "kmeans -k 3",
    "kmeans -k auto --pca 1",
    "kmeans -k 3 --refine --scale none --n-init 2",
    "minibatch -k 3 --batch-size 30",
    "kmedoids -k 3 --metric minkowski -p 3 --method pam",
    "kmedoids -k 3 --metric manhattan --exclude town",
    "gmm -k 3 --covariance-type diag",
    "dbscan --eps 0.5 --scale standard",
    "dbscan --eps 900",
]


def labels_in(path):
    return pd.read_csv(path).cluster


@pytest.mark.parametrize("command", COMMANDS)
def test_each_method_labels_saves_and_predicts_by_name(run, people, command):
    name, options = command.split(" ", 1)
    record = json.loads(run(f"{name} people.csv {options} -o out.csv --save model --json"))
    labels, table = labels_in("out.csv"), pd.read_csv("people.csv")
    assert sorted(record["sizes"]) == [19, 20, 20]
    assert labels.isna().tolist() == [i == 7 for i in range(60)]
    assert same_clusters(labels.dropna(), table.town.drop(7))
    table.iloc[::-1, ::-1].rename(columns=str.upper).to_csv("new.csv", sep=";", index=False)
    run("predict model new.csv -o new.tsv")
    assert (
        pd.read_csv("new.tsv", sep="\t").cluster[::-1].fillna(9).tolist()
        == labels.fillna(9).tolist()
    )
    model, rows = fastclust.load("model"), table.drop(index=7, columns="ID")
    assert clone(model).fit(rows).predict(rows).tolist() == labels.dropna().tolist()
    assert fastclust.replay(record, rows).same_result


def test_the_function_layers_mini_batch_defaults_are_the_estimators():
    assert Settings(8)._asdict() == fastclust.MiniBatchKMeans().get_params()


def test_centres_are_in_the_original_units(run, people):
    assert " 20 21.5 10,352 " in run("kmeans people.csv -k 3") + " "


def test_predict_repeats_the_saved_medians_and_scales(run, people):
    assert "sizes 20 20 20" in run(
        "kmeans people.csv -k 3 --missing median --save model -o out.csv"
    )
    Path("one.csv").write_text("income,age\n20400,\n,\n")
    run("predict model one.csv -o one-out.csv")
    assert labels_in("one-out.csv").fillna(9).tolist() == [labels_in("out.csv")[1], 9]
    Path("one.csv").write_text("incomes,age\n1,2\n")
    assert "no column 'income'" in run("predict model one.csv", fails=True)


def test_dbscan_says_which_eps_it_took(run, people):
    first = run("dbscan people.csv -o a.csv")
    run(f"dbscan people.csv -o b.csv {first.partition('k-distances:')[2].partition('sizes')[0]}")
    assert labels_in("a.csv").equals(labels_in("b.csv"))


def test_weights_count_as_rows(run):
    Path("a.csv").write_text("x,n\n0,3\n4,1\n100,1\n900,0\n5,\n")
    assert "inertia 12 " in run("kmeans a.csv -k 2 --weights n --scale none")
    np.save("a.npy", [0, 4, 100, 900])
    np.save("w.npy", [3, 1, 1, 0])
    assert "inertia 12 " in run("kmeans a.npy -k 2 --weights w.npy")


def test_gower_uses_text_and_keeps_rows_with_gaps(run, people):
    output = run("kmedoids people.csv -k 3 --metric gower --save model -o out.csv")
    assert "columns: town, age, income" in output
    assert "sizes 20 20 20" in output
    run("predict model out.csv -o again.csv")
    assert pd.read_csv("again.csv").cluster_2.equals(labels_in("out.csv"))


def test_words(run):
    Path("words.txt").write_text("data\ndate\ndated\nmining\nminning\ndining\n")
    output = run("kmedoids words.txt -k 2 --metric levenshtein --save model")
    assert "3 4 mining 1 3 2 date" in output
    Path("new.txt").write_text("none\n\ndates\n")
    run("predict model new.txt -o out.csv")
    assert labels_in("out.csv")[2] == 1


def test_haversine_asks_for_degrees(run):
    Path("a.csv").write_text("lat,lon\n10,179.9\n10,-179.9\n50,3\n50.1,3\n")
    assert "--scale degrees" in run("dbscan a.csv --metric haversine --eps 0.01", fails=True)
    assert "sizes 2 2" in run(
        "dbscan a.csv --metric haversine --eps 0.01 --scale degrees --min-samples 2"
    )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("-k 0", "above 0, or auto"),
        ("-k 3 --columns age,incom", "Did you mean 'income'"),
        ("-k 3 --columns town", "--metric gower"),
        ("-k 3 --pca 5", "at most 2"),
        ("-k 3 --encoding klingon", "an encoding"),
        ("-k 3 -o out.xlsx", "end its name in"),
        ("-k 3 -o absent/out.csv", "folder does not exist"),
        ("-k 3 -o a.csv --save a.csv", "own name"),
    ],
)
def test_a_bad_option_gets_a_short_message(run, people, options, message):
    assert message in run(f"kmeans people.csv {options}", fails=True)


def test_a_plain_command_does_not_import_scikit_learn(people, tmp_path):
    code = f"""
        import sys
        from fastclust.cli.main import main
        main(["kmeans", {str(tmp_path / "people.csv")!r}, "-k3", "-o", {str(tmp_path / "o.csv")!r}])
        print("sklearn" in sys.modules)"""
    assert run_python("-c", code).split()[-1] == "False"


@pytest.mark.parametrize(
    "command",
    [
        "kmeans a.npy --columns column2,column0 --missing skip",
        "kmeans a.csv --thousands . --na -999",
        "kmedoids a.csv --thousands . --na -999 --metric gower --missing skip",
    ],
)
def test_predict_reads_a_file_as_the_fit_did(run, command):
    np.save("a.npy", [[1, 0, 500], [2, 0, 510], [np.nan, 0, 1], [9, 0, 3], [8, 0, 1]])
    Path("a.csv").write_text("x;y\n18.180;1\n18.200;2\n-999;1\n73.730;2\n73.700;1\n")
    run(f"{command} -k 2 --save model -o fit.csv")
    run(f"predict model {command.split()[1]} -o again.csv")
    assert Path("fit.csv").read_text() == Path("again.csv").read_text()
