import numpy as np
import pandas as pd
import pytest

from cleargrad import viz
from cleargrad.viz.playground.tables import open_sheet, parse_sheet

CLEAN = "length,mass,kind\n1.5,3750,Adélie\n-2.25,950,Gentoo\n3,1200.5,Adélie\n0.125,4100,Gentoo\n"
HEADER, BODY = CLEAN.split("\n", 1)
EUROPEAN = CLEAN.replace(",", ";").replace(".", ",")


def chosen(text):
    sheet = parse_sheet("a.csv", text.encode())
    target = sheet.likely_target()
    return sheet.select(sheet.likely_features(target), target, sheet.has_classes(target))


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", "   "),
        CLEAN.replace(",", ", ").replace("\n", ",\n"),
        EUROPEAN,
        "sep=;\n" + EUROPEAN.replace("3750", "3.750").replace("1200,5", "1\u00a0200,5"),
        CLEAN.replace("3750", '"3,750"').replace("-", "−").replace("0.125", "1.25E-1"),
        CLEAN.replace("1.5,", '"1,5",').replace("-2.25", '"-2,25"').replace("0.125", '"0,125"'),
        "Penguins, spring 2024,\n\n" + CLEAN + ",,\nTotal,10000.5,\n",
        CLEAN + "Gesamt,10000.5\nMean:,2500.1\nSource: our own\n",
        CLEAN + ",10000.5\n",
        "# Exported: 2024-01-02\n# Rows: 4\n" + CLEAN,
        "Values,,\n" + HEADER + "\n(cm),(g),-\n" + BODY,
        BODY,
        "".join(f"{at or ''},{line}\n" for at, line in enumerate(CLEAN.splitlines())),
        HEADER + "\n" + "".join(f"{at},{line}\n" for at, line in enumerate(BODY.splitlines(), 1)),
        CLEAN.replace("950,Gentoo", "$950, gentoo.").replace("1200.5,Adélie", "1200.5,Ade\u0301lie") + "NA,1,Gentoo\n",
    ],
)
def test_a_table_as_people_save_it_is_the_clean_one(text):
    found = chosen(text)
    assert found.X.tolist() == [[1.5, 3750], [-2.25, 950], [3, 1200.5], [0.125, 4100]] and found.y.tolist() == [
        0,
        1,
        0,
        1,
    ]


def test_rows_that_are_left_out_are_counted():
    found = chosen(CLEAN + CLEAN.split("\n", 1)[1] + "?,1,Gentoo\n1,2,\n1,2,500,Gentoo\n#DIV/0!,3,Gentoo\n")
    assert found.note.startswith("8 rows. 4 left out") and found.note.endswith("in length.")


@pytest.mark.parametrize(
    "content, cause",
    [
        (b"", "empty"),
        (b"a,b\nx,y\n", "no rows of numbers"),
        (b"a\n1\n2\n", "one column"),
        (CLEAN.encode("cp1252"), "CSV UTF-8"),
        (CLEAN.encode("utf-16"), "CSV UTF-8"),
        (b"a;b\n1.250;1\n950;2\n", "1.25 or 1250"),
        (b"a\tb\n1,250\t1\n950\t2\n", "1250 or 1.25"),
        (b"a,b\n1,5,2,5\n3,5,4,5\n", "both the separator and the decimal mark"),
        (b'a,b\n1,2\n1,3\n1,4\n3,"4\n5,6\n7,8\n9,1\n', "quotation mark"),
        (b"a,b\n1,1\n1,1\n", "no column can be learnt"),
        (b"a,b\n" + b"1,2\n" * 20_001, "20,000 rows"),
        (b"1," * 300 + b"1\n", "200 columns"),
        (b"1,2\n" * 2_000_000, "5 MB"),
    ],
    ids=lambda case: case if isinstance(case, str) else "",
)
def test_a_refusal_names_the_cause(content, cause):
    with pytest.raises(ValueError, match=cause):
        parse_sheet("a.csv", content).likely_target()


def test_the_penguins(penguins_csv):
    table = pd.read_csv(penguins_csv).dropna(subset=["body_mass_g", "sex"])
    X, y = viz.read_table(penguins_csv, ["body_mass_g"], "sex")
    assert X.ravel().tolist() == table["body_mass_g"].tolist() and y.tolist() == (table["sex"] == "male").tolist()
    for features, cause in (["island"], "holds text such as 'Torgersen'"), (["mass"], "no column 'mass'"):
        with pytest.raises(ValueError, match=cause):
            viz.read_table(penguins_csv, features, "sex")


def test_untidy_public_files(shared_data):
    wine = pd.read_csv(shared_data / "untidy" / "winequality-red.csv", sep=";")
    for name in "winequality-red.csv", "winequality-red-decimal-comma.csv":
        sheet = open_sheet(shared_data / "untidy" / name)
        assert (sheet.likely_target(), sheet.likely_features("quality")) == ("quality", list(wine.columns[:-1]))
        np.testing.assert_allclose(sheet.select(wine.columns[:-1].tolist(), "quality", False).X, wine.iloc[:, :-1])
    assert (
        open_sheet(shared_data / "untidy" / "Auto.csv")
        .select(["horsepower"], "mpg", False)
        .note.startswith("392 rows. 5 left")
    )


@pytest.mark.parametrize(
    "first, last, count",
    [("n,0,1", "p,0.5,1.5", 7), ("n,2019,2020", "p,3,4", 7), ("p,1,2", "p,3,4", 8), ("n,a,b", "Mean Girls,3,4", 7)],
)
def test_numbers_can_be_a_header_and_a_name_can_start_like_a_total(first, last, count):
    text = "\n".join([first, *(f"p{at},{at}.5,{at * at}.25" for at in range(6)), last])
    assert len(parse_sheet("a.csv", text.encode())) == count


@pytest.mark.parametrize("labels", [["+", "-"], ["AS", "EU", "NA"], ["0", "1", "2", "3+"]])
def test_a_common_label_is_a_class_however_it_looks(labels):
    rows = [f"{900 - 7 * at},{at / 2},{'MF'[at % 5 == 0]},{label}" for at, label in enumerate(labels * 6)]
    found = chosen("\n".join(["student_id,hours,gender,result", *rows]))
    assert found.classes == labels and found.X.tolist() == [[at / 2] for at in range(len(rows))]
