import base64
import json
import re
import warnings

import numpy as np
import pandas as pd
import pytest

from cleargrad import nn, viz
from cleargrad.viz.playground.tables import open_sheet, parse_sheet

CLEAN = "length,mass,kind\n1.5,3750,Adélie\n-2.25,950,Gentoo\n3,1200.5,Adélie\n0.125,4100,Gentoo\n"
HEADER, BODY = CLEAN.split("\n", 1)
EUROPEAN = CLEAN.replace(",", ";").replace(".", ",")
SCORES = "name,a,b\nAnna,1,10\nBob,2,40\nCleo,4,20\nZoe,9,30\n"


def chosen(text):
    """What the playground opens on."""
    sheet = parse_sheet("a.csv", text if isinstance(text, bytes) else text.encode())
    target = sheet.likely_target()
    return sheet.select(sheet.likely_features(target), target, sheet.has_classes(target))


@pytest.fixture
def read(tmp_path, recwarn):
    """`read_table` of a text: `X` and `y` as lists, and what it warned of."""

    def read_text(text, features=("a",), target="b", **options):
        (tmp_path / "a.csv").write_text(text, encoding="utf-8")
        recwarn.clear()
        warnings.simplefilter("always")
        X, y = viz.read_table(tmp_path / "a.csv", features, target, **options)
        assert all(warning.filename == __file__ for warning in recwarn)
        return X.tolist(), y.tolist(), "".join(str(warning.message) for warning in recwarn)

    return read_text


def column(*cells, separator=","):
    """A table with these cells as its column `a`."""
    return f"a{separator}b\n" + "".join(f'"{cell}"{separator}{at}\n' for at, cell in enumerate(cells))


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.encode("cp1252"),
        CLEAN.replace(",", "\t").encode("utf-16"),
        CLEAN.replace(",", "\t").replace("950\t", "950\t\t"),
        CLEAN.replace(",", "\t").replace("length\t", "length\t\t"),
        CLEAN + HEADER,
        "# " + CLEAN.replace(",", " "),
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


def test_a_clean_table_gives_no_warning(read):
    assert read(SCORES) == ([[1], [2], [4], [9]], [10, 40, 20, 30], "")


@pytest.mark.parametrize(
    "row, words",
    [
        ("Dan,?,1", "'a' is missing or unreadable ('?')"),
        ("Dan,3,", "'b' is missing or unreadable (empty)"),
        ("Dan,about 3,1", "'about 3'"),
        ("Dan,5²,1", "'5²'"),
        ("Dan,2½,1", "'2½'"),
        ("Dan,#DIV/0!,1", "'#DIV/0!'"),
        ("Dan,1,2,500", "more than 3 cells"),
        ("Dan,1", "fewer than 3 cells"),
        ("# 2,99,300.5", "comment"),
        ("#Dan,99,300.5", "comment"),
        ("name,a,b", "repeat of the header"),
    ],
)
@pytest.mark.parametrize("line", [2, 4, 6])
def test_a_row_that_is_left_out_is_named_with_its_reason(read, row, words, line):
    lines = SCORES.splitlines()
    lines.insert(line - 1, row)
    X, y, warning = read("\n".join(lines))
    assert (X, y) == read(SCORES)[:2] and re.search(f"Left out .*{re.escape(words)}.*: line {line}\\.", warning)


def test_lines_are_counted_as_an_editor_counts_them(read):
    text = 'Title\n\nname,a,b\n,(cm),(g)\n"two\nlines",1,2\n\nc,3,4\nd,,5\ne,,6\nf,7,8\ng,,9\n'
    X, _, warning = read(text)
    assert X == [[1], [3], [7]]
    assert re.findall(r"lines? (\d.*)\.", warning) == ["1", "4", "5", "9–10, 12"]


@pytest.mark.parametrize(
    "text, count",
    [
        ("name,a,b\nAnna,1,10\nBob,2,40\nMax,2,40\nZoe,9,30\n", 4),
        ("name,a,b\nA,0,0\nB,0,0\nC,1,1\nD,0,0\nE,1,1\n", 5),
        ("name,a,b\ngood,1,1\npoor,3,3\naverage,2,2\naverage,2,2\n", 4),
        ("rank,a,b\n#1,5,1\n#2,3,3\n#3,2,2\n", 3),
    ],
)
def test_data_that_looks_like_something_else_is_data(read, text, count):
    _, y, warning = read(text)
    assert len(y) == count and not warning


@pytest.mark.parametrize("row", ["Max,3,5", "Max,9,40", "Mean Girls,3,4", "Eve,16,100", ",16,100"])
def test_a_row_that_may_be_a_summary_is_kept_and_named(read, row):
    _, y, warning = read(SCORES + row)
    assert len(y) == 5 and re.search("[Ll]ine 6", warning) and "Left out" not in warning


def test_summaries_are_left_out_wherever_they_are(read):
    a, b = np.array([1, 2, 4, 9]), np.array([10, 40, 20, 30])
    footers = {"Avg": np.mean, "Std Dev": lambda x: x.std(ddof=1), "Count": len, "Max": np.max, "Grand total:": np.sum}
    text = SCORES + "".join(f"{label},{of(a):.2f},{of(b):.1f}\n" for label, of in footers.items())
    on_top = SCORES.replace("Anna", "Total,16,100\nAnna")
    by_group = SCORES.replace("Cleo", "Subtotal,3,50\nCleo") + "Subtotal,13,50\nTotal,16,100\n"
    for table, lines in (text, "lines 6–10."), (on_top, "line 2."), (by_group, "lines 4, 7–8."):
        X, y, warning = read(table)
        assert (X, y) == read(SCORES)[:2] and "as a summary" in warning and warning.endswith(lines)
    assert read(SCORES + "Max,3,5\nTotal,19,105\n")[1] == [10, 40, 20, 30, 5]


@pytest.mark.parametrize(
    "cell, number",
    [
        *[("$(7.00)", -7), ("($7.00)", -7), ("-$7", -7), ("7.00-", -7), ("$ -", 0), ("7 €", 7), ("12%", 12)],
        *[("10³", 1000), ("2.5×10⁻³", 0.0025), ("1,234.5", 1234.5), ("1 234", 1234), ("1,5", 1.5)],
    ],
)
def test_a_number_that_is_not_plain_is_read_with_a_warning(read, cell, number):
    X, _, warning = read(column("0.5", cell, "1.75"))
    assert [[0.5], [number], [1.75]] == X and f"{cell!r} is read as {number}: line 3." in warning


def test_a_columns_numbers_depend_on_it_alone(read):
    assert read('a,b,c\n1.250,1,"1,2"\n2.500,2,"3,4"\n') == ([[1.25], [2.5]], [1, 2], "")
    assert read(column("1.250", "2,5", separator=";"))[0] == [[1250], [2.5]]
    assert read("a;b;c\n1;2;1.250\n3;4;950\n") == ([[1], [3]], [2, 4], "")


def test_a_target_of_numbers_stays_numbers_unless_classes_are_asked_for(read):
    text = "a,b\n1,9.99\n2,19.99\n3,9.99\n"
    assert read(text)[1] == [9.99, 19.99, 9.99] and read(text, classes=True)[1] == [0, 1, 0]


@pytest.mark.parametrize(
    "labels",
    [["AA", "Aa", "aa"], ["+", "-", "0"], ["+", "-"], ["AS", "EU", "NA"], ["0", "1", "2", "3+"], ["A", "B", "a"]],
)
def test_a_label_is_a_class_however_it_looks(labels):
    rows = [f"{900 - 7 * at},{at / 2},{label}" for at, label in enumerate(labels * 6)]
    found = chosen("\n".join(["student_id,hours,result", *rows]))
    assert found.classes == labels and found.X.tolist() == [[at / 2] for at in range(len(rows))]


def test_a_word_in_another_case_is_the_same_label_with_a_warning(read):
    X, _, warning = read(column("yes", "no", "yes", "Yes", "no", "NO"))
    assert X == [[0, 1], [1, 0], [0, 1], [0, 1], [1, 0], [1, 0]]
    assert "'Yes' is read as 'yes'" in warning and "'NO' is read as 'no'" in warning and "lines 5, 7." in warning


@pytest.mark.parametrize(
    "text, names",
    [
        ('"a" "b"\n"Mazda RX4" 1 2\n"Fiat 128" 3 5\n', ["row names", "a", "b"]),
        ('"a","b"\n"7",1,2\n"3",3,5\n', ["row names", "a", "b"]),
        ("a\tb\nx\t1\t2\ny\t3\t5\n", ["row names", "a", "b"]),
        ("country,2019,2020\nChad,1,2\nPeru,3,5\n", ["country", "2019", "2020"]),
        ("Source,a bank\ncountry,2020,2010\nChad,1,2\nPeru,3,5\n", ["country", "2020", "2010"]),
        ("n,0,1\np,1.0,2.0\nq,3.0,5.0\n", ["n", "0", "1"]),
        ("p,1,2\nq,3,5\n", ["column 1", "column 2", "column 3"]),
    ],
)
def test_each_kind_of_header_gives_the_column_names(text, names):
    sheet = parse_sheet("a.csv", text.encode())
    assert list(sheet.columns) == names and sheet.select(names[1:], names[2], False).X.tolist() == [[1, 2], [3, 5]]


def test_years_above_years_are_data():
    assert len(parse_sheet("a.csv", b"Anna,2019,2020\nBob,2001,2005\nZoe,1999,2003\n")) == 3


@pytest.mark.parametrize("header", ["outlook,windy,play\n", ""])
def test_a_table_needs_no_numbers(header):
    found = chosen(header + "sunny,TRUE,no\nrainy,FALSE,yes\nsunny,FALSE,yes\nrainy,TRUE,no\n")
    assert found.X.tolist() == [[0, 1, 0, 1], [1, 0, 1, 0], [0, 1, 1, 0], [1, 0, 0, 1]]
    assert found.y.tolist() == [0, 1, 1, 0]


@pytest.mark.parametrize(
    "content, cause",
    [
        (b"", "empty"),
        (b"a,b\n", "only a header"),
        (b"a\n1\n2\n", "one column"),
        (b"PK\x03\x04\x81\x8d\x90", "CSV UTF-8"),
        (CLEAN.encode("utf-16-le"), "CSV UTF-8"),
        (b"a;b\n1.250;1\n9;2\n", "'1.250' on line 2 is 1.25 or 1250"),
        (b"a\tb\n1,250\t1\n9\t2\n", "1250 or 1.25"),
        (b"a\tb\n1.250\t1,5\n9\t2\n", "1.25 or 1250"),
        (b"a,b\n1,5,2,5\n3,5,4,5\n", "both the separator and the decimal mark"),
        (b"a,b\nAnna,1,5\nBob,4,5\n", "both the separator and the decimal mark"),
        (b"body mass height\n1 2\n3 4\n", "a space"),
        (b'a,b\n1,2\n1,3\n1,4\n3,"4\n5,6\n7,8\n9,1\n', "quotation mark is left open on line 5"),
        (b'a,b,c\n1,x,2\n2,y,4\n3,",5\n4,",6\n', "quotation mark is left open on line 4"),
        (f"{SCORES}Avg,7,7\n".encode(), "line 6 is called 'Avg', but its numbers do not follow"),
        (b"a,b\n1,1\n1,1\n", "no column can be learnt"),
        (b"a,b\n" + b"1,2\n" * 20_001, "20,000 rows"),
        (b"1," * 300 + b"1\n", "200 columns"),
        (b"1,2\n" * 2_000_000, "5 MB"),
    ],
    ids=lambda case: case if isinstance(case, str) else "",
)
def test_a_refusal_names_the_cause(content, cause):
    with pytest.raises(ValueError, match=cause):
        chosen(content)


def test_the_penguins_read_as_pandas_reads_them(penguins_csv):
    whole = pd.read_csv(penguins_csv)
    table = whole.dropna(subset=["body_mass_g", "sex"])
    first, second = whole.index[whole["body_mass_g"].isna()] + 2
    with pytest.warns(UserWarning, match=f"'body_mass_g' is missing .*: lines {first}, {second}"):
        X, y = viz.read_table(penguins_csv, ["body_mass_g", "island"], "sex")
    assert X.tolist() == pd.get_dummies(table[["body_mass_g", "island"]], dtype=float).to_numpy().tolist()
    assert y.tolist() == (table["sex"] == "male").tolist()
    with pytest.raises(ValueError, match="no column 'mass'"):
        viz.read_table(penguins_csv, ["mass"], "sex")
    with pytest.raises(ValueError, match="holds text such as 'Torgersen' on line 2"):
        viz.read_table(penguins_csv, ["year"], "island", classes=False)


def test_the_wine_files_read_alike_with_either_decimal_mark(shared_data):
    wine = pd.read_csv(shared_data / "untidy" / "winequality-red.csv", sep=";")
    for name in "winequality-red.csv", "winequality-red-decimal-comma.csv":
        sheet = open_sheet(shared_data / "untidy" / name)
        assert (sheet.likely_target(), sheet.likely_features("quality")) == ("quality", list(wine.columns[:-1]))
        np.testing.assert_allclose(sheet.select(wine.columns[:-1].tolist(), "quality", False).X, wine.iloc[:, :-1])


def test_the_cars_with_commas_and_as_the_textbook_lays_them_out(shared_data, read):
    path = shared_data / "untidy" / "Auto.csv"
    cars, written = pd.read_csv(path, na_values="?").dropna(), pd.read_csv(path, dtype=str)
    lined_up = ["\t".join(cars.columns)]
    lined_up += ["".join(f"{cell:9}" for cell in row[:7]) + f'{row[7]}\t"{row[8]}"' for row in written.to_numpy()]
    lined_up[7] = lined_up[7].replace("\t", "\t\t")
    for text in path.read_text(), "\n".join(lined_up):
        X, y, warning = read(text, list(cars.columns[1:8]), "mpg")
        assert cars.iloc[:, 1:8].to_numpy().tolist() == X and y == cars["mpg"].tolist()
        assert warning.endswith(", ".join(str(row + 2) for row in written.index.difference(cars.index)) + ".")
    with pytest.raises(ValueError, match=f"its {written['name'].nunique()} labels are more than the limit"):
        viz.read_table(path, ["name"], "mpg")


def test_nists_files_with_sixty_lines_of_preamble(shared_data):
    for path in shared_data.glob("nist-*/*.dat"):
        sheet = open_sheet(path)
        assert sheet.select(list(sheet.columns), "y", False).X.tolist() == np.loadtxt(path, skiprows=60).tolist()


def test_categories_are_inputs_on_the_page_in_the_script_and_in_the_model(talk_to, draws, tmp_path, monkeypatch):
    regions = {"east": 0, "north": 1000, "south": 3000, "west": 2000}
    table = pd.DataFrame(
        {
            "age": draws.integers(18, 65, 200),
            "sex": draws.choice(["female", "male"], 200),
            "smoker": draws.choice(["no", "yes"], 200),
            "region": draws.choice(list(regions), 200),
        }
    )
    table["charges"] = 50 * table["age"] + 5000 * (table["smoker"] == "yes") + table["region"].map(regions)
    table.to_csv(tmp_path / "insurance.csv", index=False)
    ask = talk_to()
    reply = ask("table", name="insurance.csv", content=base64.b64encode(table.to_csv(index=False).encode()).decode())
    one_hot = pd.get_dummies(table.drop(columns="charges"), prefix_sep="=", dtype=float)
    assert reply["settings"]["target"] == "charges" and reply["layout"]["names"] == list(one_hot.columns)
    while (epoch := reply["frame"]["epoch"]) < 200:
        reply = ask("train", epochs=200 - epoch, seconds=1)

    monkeypatch.chdir(tmp_path)
    exported = ask("export")["export"]
    exec(exported["script"], {})
    assert json.loads((tmp_path / "model.json").read_text()) == json.loads(exported["model"])
    by_name = nn.load("model.json").predict(one_hot[one_hot.columns[::-1]])
    assert np.abs(by_name - table["charges"]).mean() < 0.05 * table["charges"].std()


@pytest.mark.parametrize(
    "text, a, told",
    [
        ("name\ta\tb\nAnn\t5\t6\nBob\t\t7\t80\nCy\t4\t8\nDi\t3\t2\n", [5, 7, 4, 3], "Two tabs are taken as one"),
        ('b,a\n"30,5",850\n"55,5",1.200\n"70,2",1.450\n', [850, 1200, 1450], "is read as 1200"),
        ("b,a\n1,850\n2,1.234\n3,1.456\n", [850, 1.234, 1.456], "is read as 1.234"),
        ("name,a,b\nN,100,10%\nS,200,20%\nE,300,15%\nTotal,600,15.8%\n", [100, 200, 300], "summary"),
        ("name,a,b\nN,10.1,3.3\nS,20.2,4.4\nE,30.3,5.5\nTotal,60.7,13.1\n", [10.1, 20.2, 30.3], "summary"),
        (SCORES + "Gemiddelde,4,25\nHigh,9,40\nRange,8,30\n", [1, 2, 4, 9], "lines 6–8"),
        (SCORES + ",4,25\n", [1, 2, 4, 9, 4], "Line 6 is the sum or the mean"),
        (SCORES.replace("Anna", "Points Possible"), [1, 2, 4, 9], "suggests a summary: line 2"),
        ("a,b,rating\n5,10,good\n2,3,poor\n9,20,good\n4,8,average\n", [5, 2, 9, 4], "line 5"),
        ('a,comment,b\n5,"I liked\nunits 1, 2, 3",70\n6,ok,75\n7,fine,80\n', [5, 6, 7], "join several lines"),
        (",a,b\nAnn,sick,absent\nBob,5,60\nCy,6,65\nDi,7,80\n", [5, 6, 7], "line 2"),
    ],
)
def test_an_ambiguous_line_or_cell_is_named_in_the_warning(read, text, a, told):
    X, _, warning = read(text)
    assert np.ravel(X).tolist() == a and told in warning


@pytest.mark.parametrize(
    "text, first_name, count",
    [
        ("1850,2005\n1400,1990\n2400,2010\n1600,1975\n", "column 1", 4),
        ("0,1\n0.5,1.65\n1.0,2.72\n1.5,4.48\n", "column 1", 4),
        ("Ann,absent,70\nBob,5,60\nCy,6,65\nDi,7,80\n", "column 1", 4),
        ("Name,2023,2024\nAnn,absent,70\nBob,5,60\nCy,6,65\nDi,7,80\n", "Name", 4),
    ],
)
def test_a_first_row_of_data_is_no_header(text, first_name, count):
    sheet = parse_sheet("a.csv", text.encode())
    assert (next(iter(sheet.columns)), len(sheet)) == (first_name, count)


def test_ditto_marks_are_refused_and_the_grade_2_minus_is_not_negative(read):
    with pytest.raises(ValueError, match="left open on line 3"):
        read('class,a,b\nA,1,50\n",2,60\n",3,70\nB,4,80\n')
    assert np.min(read(column("2-", "3", "1", "2+", "4", "3-"))[0]) == 0
