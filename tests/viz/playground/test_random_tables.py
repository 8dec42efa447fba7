"""Random tables, written in many dialects. Each reads as the numbers that it was written from, or is refused."""

import random
import re

import numpy as np

from cleargrad.viz.playground.tables import parse_sheet

NAMES = ["mass", "Größe", "t (°C)", "price £", "x", "y2", "unit cost", "n_1"]
LABELS = [["yes", "no"], ["TRUE", "FALSE"], ["AA", "Aa", "aa"], ["New York", "São Paulo", "Rome, Italy"], ["+", "-"]]
PEOPLE = ["Anna", "Bob", "Max", "Zoe", "Min", "Cleo", "Dan Lee", "E", "Fay", "Gus", "Hal", "Ida"]


def random_numbers(draw, count, mark, has_commas_between):
    """A column's numbers, and their cells."""
    decimals, size = draw.choice([0, 0, 1, 2, 3, 5]), draw.choice([2, 10, 900, 50_000, 3_000_000])
    numbers = [round(draw.uniform(draw.choice([0, -size]), size), decimals) for _ in range(count)]
    group = draw.choice(["", "", "", "\u00a0", "," if mark == "." else "."])
    if group == "." and not decimals:
        group = ""  # 1.250 alone for 1250 cannot be told from 1.25
    if group == "," and not decimals and not has_commas_between:
        group = "\u00a0"
    positive, negative = draw.choice([("{}", "-{}")] * 4 + [("${}", "$({})"), ("{}", "({})"), ("{} €", "–{} €")])
    digits = (f"{abs(number):,.{decimals}f}".translate({ord(","): group, ord("."): mark}) for number in numbers)
    return numbers, [(negative if number < 0 else positive).format(each) for number, each in zip(numbers, digits)]


def random_file(draw):
    """The bytes, each column's entries by its name, and the lines of the rows that have a gap."""
    count, separator = draw.randint(4, 12), draw.choice([",", ",", ";", "\t", "|", " ", "   ", ", "])
    mark = "." if "," in separator else draw.choice(".,")
    entries, cells = {}, {}
    if draw.random() < 0.4:
        cells["name"] = PEOPLE[:count]
    for at, name in enumerate(draw.sample(NAMES, draw.randint(2, 5))):
        if at and draw.random() < 0.3:
            labels = draw.choice(LABELS)
            entries[name] = cells[name] = draw.sample((labels * count)[:count], count)
        else:
            entries[name], cells[name] = random_numbers(draw, count, mark, "," in separator)
    rows, first = [list(row) for row in zip(*cells.values())], next(iter(entries))
    if (gap := draw.choice([None, draw.randrange(count)])) is not None:
        rows[gap][list(cells).index(first)] = draw.choice(["NA", "?", "", "#N/A", "n/a"])
        entries = {name: column[:gap] + column[gap + 1 :] for name, column in entries.items()}
    if "name" in cells and gap is None and draw.random() < 0.4:
        sums = [
            "" if isinstance(column[0], str) else f"{sum(column):.5f}".replace(".", mark) for column in entries.values()
        ]
        rows.append(["Total", *sums])
    elif draw.random() < 0.15 and separator != ", ":
        rows = [[str(at), *row] for at, row in enumerate(rows, 1)]  # as R writes them

    quotes_all = draw.random() < 0.2

    def written(row):
        must = [separator[0] in cell or (separator.isspace() and not cell) for cell in row]
        return separator.join(f'"{cell}"' if quotes_all or needs else cell for cell, needs in zip(row, must))

    above = draw.choice([[], [], ["Results of 2024", ""], ["# Exported: 2024-01-02", "# by Ann, Bo"]])
    lines = [*above, written(list(cells)), *map(written, rows), *draw.choice([[], [""], ["", "# the end"]])]
    text = draw.choice(["\n", "\r\n", "\r"]).join(lines)
    gaps = [] if gap is None else [len(above) + 2 + gap]
    return text.encode(draw.choice(["utf-8", "utf-8-sig", "cp1252", "utf-16"])), entries, gaps


def check(seed):
    """Whether it was read."""
    content, entries, gaps = random_file(random.Random(seed))
    try:
        found = parse_sheet("a.csv", content).select(list(entries), next(iter(entries)), as_classes=False)
    except ValueError as error:
        assert re.search("nothing in the column .* tells whether", str(error)), (seed, content)
        return False
    expected = []
    for column in entries.values():
        are_labels = isinstance(column[0], str)
        expected += [np.equal(column, label) for label in sorted(set(column))] if are_labels else [column]
    assert found.X.tolist() == np.column_stack(expected).tolist(), (seed, content)
    told = re.findall(r"is missing or unreadable .*: line (\d+)\.", "\n".join(found.notes))
    assert list(map(int, told)) == gaps, (seed, content)
    return True


def test_a_random_table_reads_as_its_numbers_or_is_refused_as_ambiguous():
    assert np.mean([check(seed) for seed in range(300)]) > 0.9
