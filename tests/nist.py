"""Reads NIST's Statistical Reference Datasets."""

import re

import numpy as np


def read(path):
    """The numbers on each parameter's line, and the data with y as its first column."""
    text = path.read_text()
    first, last = map(int, re.search(r"Data\s+\(lines (\d+) to\s+(\d+)\)", text).groups())
    lines = text.splitlines()
    matches = (re.match(r"\s*[bB]\d+\s+=?([-+.\dE\s]+)$", line) for line in lines[: first - 1])
    return np.array([match[1].split() for match in matches if match], dtype=float), np.loadtxt(lines[first - 1 : last])


def correct_digits(estimates, certified):
    """Of the worst estimate. NIST certifies 15."""
    return -np.log10(max(np.max(abs(estimates - certified) / abs(certified)), 1e-15))
