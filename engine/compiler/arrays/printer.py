"""Prints a program as a stand-alone module that defines `value_and_grad`.

There are two versions. `print_module` is for people to read and for any array library to run. `print_for_numpy` is for
`runtime`, so it leaves out what NumPy does not need and returns all of the program's outputs.
"""

from collections.abc import Sequence

from ..ir.program import Program
from .code import Code, code, floats, theta, variables_in
from .statements import Statement, lines, simplified
from .translator import Translator

# Each is printed only if it is used. PyTorch predates the Array API, and `take`, `largest` and `smallest` bridge that.
_HELPERS = {
    "cosh_limit": "xp.log(floats(xp.finfo(theta.dtype).max))",
    "take": "lambda a, i: xp.take(a, xp.asarray(i, device=device), axis=-1) if xp.__name__ != 'torch' else a[..., i]",
    "largest": "getattr(xp, 'amax', xp.max)",
    "smallest": "getattr(xp, 'amin', xp.min)",
    "join": "lambda w, b: xp.reshape(xp.concat([w, b[:, None]], axis=1), (-1,))  # as theta holds a layer",
}
# The Array API has no scatter-add, so each library does it in its own way, and any other with a one-hot matrix.
_LOOKUP_HELPERS = """\
def row_numbers(table, i):  # a bad index makes the value NaN, and must only not lead outside the table
    i = xp.where((i >= 0) & (i < table.shape[0]), i, 0.0)
    return i.long() if xp.__name__ == 'torch' else xp.astype(i, xp.int32)
def look_up(table, i):
    i = row_numbers(table, i)
    return table[i] if xp.__name__ == 'torch' else xp.take(table, i, axis=0)
def scatter_add(table, i, terms):  # for each entry of the table, the sum of the terms that belong to it
    (height, width), i = table.shape, row_numbers(table, xp.reshape(i, (-1,)))
    terms = xp.reshape(terms, (-1, width))
    if xp.__name__ == 'numpy':
        sums = floats(xp.bincount((i[:, None] * width + xp.arange(width)).ravel(), terms.ravel(), table.size))
    elif xp.__name__ == 'torch':
        sums = xp.zeros_like(table).index_add(0, i, terms)
    elif hasattr(table, 'at'):
        sums = xp.zeros_like(table).at[i].add(terms)
    else:
        sums = floats(xp.arange(height, device=device)[:, None] == i) @ terms
    return xp.reshape(sums, (-1,))"""
_RESERVED = *_HELPERS, "row_numbers", "look_up", "scatter_add", "floats", "captured", "average", "device"


def print_module(program: Program, data_names: Sequence[str], captured: Sequence[float]) -> str:
    """The source of `value_and_grad(theta, *data)`, with the `captured` numbers written in."""
    translator, outputs = Translator(program, data_names, _RESERVED, is_for_people=True), program.outputs
    value = translator.array([outputs.mean])
    if outputs.alarm != program.zero:
        value += translator.gather.scalar(outputs.alarm)
    gradient = translator.gather.layers(outputs.vector) if outputs.vector else theta
    definition = Statement("captured", floats(list(captured)), "parameters", keeps_its_line=True)
    helpers, work, averages = _body([definition, *translator.statements], value, gradient)

    data = translator.data_names
    summary = "The mean over the rows, and its gradient" if data else "The value and its gradient"
    body = [
        f'"""{summary}. For NumPy, JAX or PyTorch arrays."""',
        "xp = theta.__array_namespace__() if hasattr(theta, '__array_namespace__') else sys.modules['torch']",
        "theta = theta if theta.dtype in (xp.float32, xp.float64) else xp.asarray(theta, dtype=xp.float64)",
        "device = getattr(theta, 'device', None)",
        "floats = lambda a: xp.asarray(a, dtype=theta.dtype, device=device)",
        *helpers,
    ]
    if data:
        converted = ", ".join(f"floats({name})" for name in data)
        body.append(f"{', '.join(data)}, rows = {converted}, {data[0]}.shape[0]")
    if averages:
        body.append(
            "average = xp.full((rows,), 1 / rows, dtype=theta.dtype, device=device)  # average @ a: the mean of a"
        )
    return _module("import sys", data, body + work)


def print_for_numpy(program: Program) -> str:
    """The source of `value_and_grad(theta, *data, captured)`, which gives the results for each row, and the totals.

    It relies on `numpy_rewrites` to define `xp`, `floats`, `device` and `averaging`.
    """
    data = [f"data{index}" for index in range(len(program.row_shapes))]
    translator, outputs = Translator(program, data, _RESERVED, is_for_people=False), program.outputs
    per_row = translator.gather.vector(outputs.per_row) if outputs.per_row else None
    helpers, work, averages = _body(translator.statements, per_row, translator.gather.layers(outputs.totals))
    if averages:
        work.insert(0, "average = averaging(rows)")
    if data:
        work.insert(0, "rows = len(data0)")
    return _module("\n".join(helpers), [*data, "captured"], work)


def _body(statements: list[Statement], *results: Code | None) -> tuple[list[str], list[str], bool]:
    """The lines that define the helpers, those that compute and return `results`, and whether they use `average`."""
    statements, result = simplified(statements, code(results))
    used = set(variables_in(result)).union(*(variables_in(statement.expression) for statement in statements))
    helpers = [f"{name} = {helper}" for name, helper in _HELPERS.items() if name in used]
    if not used.isdisjoint(["look_up", "scatter_add"]):
        helpers += _LOOKUP_HELPERS.splitlines()
    without_brackets = str(result)[1:-1]
    return helpers, [*lines(statements), f"return {without_brackets}"], "average" in used


def _module(heading: str, arguments: list[str], body: list[str]) -> str:
    signature = ", ".join(["theta", *arguments])
    return f"{heading}\n\n\ndef value_and_grad({signature}):\n" + "".join(f"    {line}\n" for line in body)
