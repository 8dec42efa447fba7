"""What a folded diagram says is enough, and true: these tests compute from its text alone."""

import re
from xml.etree import ElementTree

import numpy as np
import pypdf
import pytest
import scipy.special

import cleargrad as cg
from cleargrad import Value, nn, viz

SVG = "{http://www.w3.org/2000/svg}"
ACTIVATIONS = {"relu": lambda z: max(z, 0), "tanh": np.tanh, "sigmoid": scipy.special.expit, "linear": lambda z: z}
FUNCTIONS = {name: getattr(np, name) for name in ["tanh", "exp", "log", "sqrt", "abs", "sum", "mean", "maximum"]} | {
    "sigmoid": scipy.special.expit,
    "relu": lambda z: np.maximum(z, 0),
    "softmax": lambda z: scipy.special.softmax(z, axis=-1),
    "logsumexp": scipy.special.logsumexp,
    "norm": np.linalg.norm,
    "cross_entropy": lambda z, classes: -scipy.special.log_softmax(z, axis=-1)[range(len(z)), classes],
}
AS_PYTHON = str.maketrans(
    {"−": "-", "×": "*", "²": "**2", "³": "**3", "^": "**"} | dict(zip("₀₁₂₃₄₅₆₇₈₉", "0123456789"))
)


def boxes_of(diagram):
    """The lines of text of each box, with the boxes in order from left to right, or from top to bottom."""
    nodes = [group for group in ElementTree.fromstring(diagram._repr_svg_()).iter() if group.get("class") == "node"]
    axis = "y" if "rankdir=TB" in diagram.source else "x"
    nodes.sort(key=lambda node: float(node.find(f"{SVG}text").get(axis)))
    return [[" ".join(text.text.split()) for text in node.iter(f"{SVG}text")] for node in nodes]


def titles_of(diagram):
    """The bold lines of each box, joined."""
    labels = re.findall(r"^\tn\d+ \[label=(.*)", diagram.source, re.MULTILINE)
    return [" ".join(re.findall("<B>(.*?)</B>", label)) for label in labels]


def evaluated(formula, variables):
    lists_as_arrays = re.sub(r"(?<![\w)\]])\[", "array[", formula.translate(AS_PYTHON))
    array = type("Array", (), {"__getitem__": lambda _, entries: np.array(entries)})()
    return eval(lists_as_arrays, FUNCTIONS | variables | {"array": array})


def loss_from_the_sheet(boxes, nudged=None, by=0.0):
    """The forward pass as a student would do it. `nudged` is a neuron's title and the name of one of its parameters."""
    known = {box[0]: evaluated(box[1], {}) for box in boxes if box[0].startswith("input")}
    neurons = [box for box in boxes if "neuron" in box[0]]
    outputs = {}
    for layer in sorted({re.search(r"layer\d", box[0])[0] for box in neurons}):
        found = {}
        for box in (box for box in neurons if layer in box[0]):
            total = 0
            for given, use in zip(box[3::3], box[4::3]):
                name, number = given.split(" = ")
                number = evaluated(number, {}) + by * (nudged == (box[0], name))
                total += number * (1 if use == "bias" else known[use.removeprefix("× ")])
            name, activation = re.search(r"(neuron\d): (\w+)", box[0]).groups()
            found[name] = ACTIVATIONS[activation](total)
        known = outputs = found
    numbers = np.array([outputs[name] for name in sorted(outputs)])
    return evaluated(boxes[-1][0].removeprefix("L = "), {"output": numbers.squeeze()})


@pytest.mark.parametrize(
    "sizes, activation, loss_of",
    [
        ([2, 1], "relu", lambda out: nn.mse(out, 0.75)),
        ([2, 1], "sigmoid", lambda out: abs(out - 3) / 2),
        ([3, 2, 1], "tanh", lambda out: nn.hinge(out, -1)),
        ([2, 2], "tanh", lambda out: nn.mse(out, [1, -2])),
    ],
)
def test_a_worksheet_can_be_solved_from_its_text_alone(sizes, activation, loss_of):
    model = nn.MLP(2, sizes, activation=activation, seed=1)
    for index, parameter in enumerate(model.parameters()):
        parameter.data = round(parameter.data + index / 10, 1)
    L = loss_of(model([1.5, -2]))
    L.backward()
    boxes = boxes_of(viz.draw(L, hide=["values", "slopes", "gradients"]))
    assert loss_from_the_sheet(boxes) == pytest.approx(L.data)
    for parameter in model.parameters():
        neuron, _, name = parameter.label.rpartition(".")
        (box,) = (box for box in boxes if neuron in box[0])
        assert f"∂L/∂{name} = _______" in box
        up, down = (loss_from_the_sheet(boxes, (box[0], name), by) for by in (1e-6, -1e-6))
        assert (up - down) / 2e-6 == pytest.approx(parameter.grad, abs=1e-6)


def shown(number, digits=4):
    return f"{number + 0.0:.{digits}g}".replace("-", "−", int(number < 0))


@pytest.mark.parametrize("sizes", [[3, 2, 1], [4, 4, 1], [2, 3]])
def test_the_weights_of_a_network_and_their_gradients_can_be_read(sizes):
    model = nn.MLP(2, sizes, activation="tanh", seed=0)
    L = nn.mse(model([1, -2]), [1] * sizes[-1])
    L.backward()
    diagram = viz.draw(L)
    boxes = boxes_of(diagram)
    assert not re.search(r"\b[uv]\d", diagram.source)
    for parameter in model.parameters():
        neuron, _, name = parameter.label.rpartition(".")
        (box,) = (box for box in boxes if neuron in box[0])
        assert {f"{name} = {shown(parameter.data)}", f"∂L/∂{name} = {shown(parameter.grad)}"} <= set(box)


@pytest.mark.parametrize("count, level", [(4, "layers"), (30, "rows")])
def test_weights_that_several_rows_share_are_shown_once(count, level, network_loss):
    L, model = network_loss([2, 3, 2, 1], count)
    L.backward()
    diagram, weights = viz.draw(L), [weight for neuron in model.layers[1].neurons for weight in neuron.w]
    (box,) = (box for box in boxes_of(diagram) if box[0] == "layer1.weights: 2 × 3")
    assert diagram.level == level and not re.search(r"\b[uv]\d", diagram.source)
    assert box[2:8] == [shown(w.data, 2) for w in weights] and box[9:] == [shown(w.grad, 2) for w in weights]


@pytest.mark.parametrize("level", ["neurons", "layers", "names"])
def test_gradients_of_an_earlier_pass_are_not_passed_off_as_this_graphs(level):
    model = nn.MLP(2, [2, 1], activation="tanh", seed=0)
    model([3, 1]).backward()
    answer = model([1, 2])
    assert shown(model.parameters()[0].grad, 2)[:-1] not in viz.draw(answer, level=level, precision=2).source
    answer.backward()
    assert "left from another pass" in viz.draw(answer, level=level).source
    model.zero_grad()
    answer.backward()
    assert "pass" not in viz.draw(answer, level=level).source


def test_a_small_model_has_the_number_of_each_weight_on_its_line():
    model = nn.MLP(2, [3, 2, 1], seed=0)
    lines = [
        group for group in ElementTree.fromstring(viz.draw(model)._repr_svg_()).iter() if group.get("class") == "edge"
    ]
    assert {line.find(f"{SVG}title").text: line.find(f"{SVG}text").text for line in lines} == {
        f"n{depth}_{source}:e->n{depth + 1}_{target}:w": shown(weight.data)
        for depth, layer in enumerate(model.layers)
        for target, neuron in enumerate(layer.neurons)
        for source, weight in enumerate(neuron.w)
    }


def test_a_weight_gets_its_gradient_in_its_own_step():
    L = nn.MLP(2, [2, 1], activation="tanh", seed=0)([1, 2])
    after_the_sum, after_the_dot = (boxes_of(viz.draw(L, level="neurons", step=step))[-1] for step in (1, 2))
    assert {"∂L/∂b = 1", "∂L/∂w0 = …"} <= set(after_the_sum) and "∂L/∂w0 = …" not in after_the_dot


@pytest.mark.parametrize(
    "code, formula",
    [
        ("cg.sigmoid(X @ W)", "sigmoid(X @ W)"),
        ("np.tanh(W @ v + u)", "tanh(W @ v + u)"),
        ("u @ W", "u @ W"),
        ("X @ W.T - 1", "X @ W.T − 1"),
        ("(1 - X) * X / (v - 2)", "(1 − X) × X / (v − 2)"),
        ("X - (X - u) - -v", "X − (X − u) − (−v)"),
        ("cg.softmax(X @ X.T / 2)", "softmax((X @ X.T) / 2)"),
        ("X - X.mean(axis=0)", "X − mean(X, axis=0)"),
        ("X / (X**2).sum(axis=1, keepdims=True)", "X / sum(X², axis=1)[:, None]"),
        ("X[1:3] * W[0] + W[:, 2]", "X[1:3] × W[0] + W[:, 2]"),
        ("np.outer(u, v)", "u[:, None] × v"),
        ("cg.sum((X @ W) ** 2)", "sum((X @ W)²)"),
        ("cg.mean((X @ v - y) ** 2)", "mean((X @ v − y)²)"),
        ("sum((cg.dot(row, v) - target) ** 2 for row, target in zip(X, y))", "sum((X @ v − y)²)"),
        ("plain @ W", "plain @ W"),
        ("np.concatenate([u, v]) * 2", "[*u, *v] × 2"),
        ("cg.norm(W @ u) + 1", "norm(W @ u) + 1"),
        ("X.reshape(3, 5) + 1", "X.reshape(3, 5) + 1"),
        ("-(u**2) ** 3", "−(u²)³"),
        ("np.concatenate([u, plain[0]]) * np.concatenate([u, v])", "[*u, *plain[0]] × [*u, *v]"),
        ("[cg.softmax(row)[1] for row in X]", "softmax(X)[:, 1]"),
        ("[cg.softmax(row)[right] for row, right in zip(X, classes)]", "softmax(X)[range(5), classes]"),
        ("X.sum(axis=1, keepdims=True)", "sum(X, axis=1)[:, None]"),
        ("X @ W[:, :1] - y[:, None]", "X @ W[:, 0][:, None] − y[:, None]"),
        ("sum(W / u[:, None])", None),
        ("X[::-1] * 2", None),
        ("X @ W @ W", None),
        ("(X @ W).T * y", None),
        ("(X * X).sum(axis=0)", None),
        ("np.maximum(X, 0) ** 1.5", None),
        ("cg.softmax(u)[1] * v", None),
        ("[cg.dot(a, b) for a, b in zip(X, X * 2)]", None),
        ("[sum(w * x for w, x in zip(row, u)) + b for row, b in zip(W, v)]", None),
        ("cg.mean([nn.cross_entropy(row @ W, right) for row, right in zip(X, classes)])", None),
        ("X[:, None, :] - W", None),
    ],
)
def test_the_formula_of_an_array_is_true(code, formula, draws):
    X, W, u, v = (cg.array(draws.normal(size=shape)) for shape in [(5, 3), (3, 3), 3, 3])
    y, plain, classes = draws.normal(size=5), draws.normal(size=(2, 3)), [0, 2, 1, 1, 0]
    arrays = {"X": X, "W": W, "u": u, "v": v, "y": y, "plain": plain, "classes": classes}
    result = eval(code, arrays | {"cg": cg, "nn": nn, "np": np})
    (title,) = (title for title in titles_of(viz.draw(result, level="names")) if title.startswith("result"))
    written = title.removeprefix("result = ")
    assert written == (formula or written)
    if "…" not in written:
        numbers = {name: np.array(cg.data(array)) for name, array in arrays.items()} | {"classes": classes}
        assert evaluated(written, numbers) == pytest.approx(np.array(cg.data(result)))


def test_entries_that_are_not_computed_alike_get_no_formula():
    x = cg.array([1, 2, 3])
    mixed = [x[0].exp(), x[1] * 2, x[2].tanh()]
    assert ["mixed: 3 numbers", "by exp, ×, tanh"] in [box[:2] for box in boxes_of(viz.draw(mixed, level="names"))]
    thrice = cg.sum([x[0] * 2 for _ in range(3)])  # which is not sum(x[0] × 2)
    assert "thrice" in titles_of(viz.draw(thrice, level="names"))


@pytest.mark.parametrize("is_a_loop", [False, True])
def test_arrays_that_are_summed_over_rows_keep_their_names(is_a_loop, draws):
    rows, mix, readout = draws.normal(size=(5, 3)), cg.array(draws.normal(size=(3, 3))), cg.array([1, 2, 3])
    L = 0
    for row in rows if is_a_loop else [rows]:
        state = cg.array(row)
        gate = cg.sigmoid(state @ mix)
        score = (gate * state) @ readout
        L = L + cg.sum(score**2) if not is_a_loop else L + score**2
    diagram = viz.draw(L)
    assert set(titles_of(diagram)) == {
        "state: 5 × 3",
        "mix: 3 × 3",
        "readout: 3 numbers",
        "gate = sigmoid(state @ mix)",
        "score = (gate × state) @ readout",
        "L = sum(score²)",
    }
    (box,) = (box for box in boxes_of(diagram) if box[0].startswith("gate"))
    assert box[3:] == [shown(number, 2) for number in scipy.special.expit(rows @ cg.data(mix)).flat]


@pytest.mark.parametrize("start, first", [(cg.array, "h₀"), (np.array, "zeros")])
def test_a_recurrence_on_vectors_has_its_weights_and_its_steps_in_order(start, first, draws):
    W, U, xs = cg.array(draws.normal(size=(3, 3))), cg.array(draws.normal(size=(3, 2))), draws.normal(size=(4, 2))
    h, numbers = start([0.0] * 3), [np.zeros(3)]
    for x in xs:
        h = np.tanh(W @ h + U @ x)
        numbers.append(np.tanh(cg.data(W) @ numbers[-1] + cg.data(U) @ x))
    boxes = boxes_of(viz.draw(cg.sum(h)))
    steps = [box for box in boxes if "tanh" in box[0]]
    assert [box[0] for box in steps] == [
        f"{new} = tanh(W @ {old} + U @ xs[{at}])"
        for at, (old, new) in enumerate(zip([first, "h₁", "h₂", "h₃"], ["h₁", "h₂", "h₃", "h₄"]))
    ]
    assert [box[3:] for box in steps] == [[shown(number, 2) for number in state] for state in numbers[1:]]
    assert ["W: 3 × 3", "values", *(shown(w.data, 2) for w in W.flat)] in boxes


@pytest.mark.parametrize("picks_one", [False, True])
def test_a_softmax_in_a_loop_is_one_box(picks_one, draws):
    W, X, classes, L = cg.array(draws.normal(size=(2, 3))), draws.normal(size=(4, 2)), [0, 2, 1, 1], 0
    for x, right in zip(X, classes):
        p = cg.softmax(x @ W)
        L = L + (p[right].log() if picks_one else cg.sum(p * p))
    formula = "p[picked] = softmax(X @ W)[range(4), classes]" if picks_one else "p = softmax(X @ W)"
    assert formula in titles_of(viz.draw(L, level="names"))


def test_two_values_that_are_alike_are_not_taken_for_a_loop():
    w, a, b = Value(2), Value(3), Value(4)
    earlier = w * a + 1
    p = w * b
    assert "p = w × b" in titles_of(viz.draw(earlier * p, level="names"))


def test_the_states_of_a_function_that_has_returned_are_drawn_in_order(draws):
    W, xs = cg.array(draws.normal(size=(3, 3))), draws.normal(size=(3, 3))

    def run():
        h = np.zeros(3)
        for x in xs:
            h = np.tanh(W @ h + x)
        return cg.sum(h)

    assert [box[0] for box in boxes_of(viz.draw(run())) if "=" in box[0]] == [
        "state₁ = tanh(W @ zeros + xs[0])",
        "state₂ = tanh(W @ state₁ + xs[1])",
        "state₃ = tanh(W @ state₂ + xs[2])",
        "out = sum(state₃)",
    ]


def test_a_long_gated_recurrence_has_its_middle_folded(draws):
    W, U = (cg.array(draws.normal(size=(2, 2))) for _ in range(2))
    h, xs = cg.array([0, 0]), draws.normal(size=(40, 2))
    for x in xs:
        gate = cg.sigmoid(W @ h + U @ x)
        h = gate * h + (1 - gate) * x
    assert {
        "gate₁ = sigmoid(W @ h₀ + U @ xs[0])",
        "h₂ = gate₂ × h₁ + (1 − gate₂) × xs[1], and so on to h₃₉",
        "h₄₀ = gate₄₀ × h₃₉ + (1 − gate₄₀) × xs[39]",
    } <= set(titles_of(viz.draw(cg.sum(h))))


def test_a_layer_that_is_used_at_each_step_has_its_weights_and_its_steps_in_order(draws):
    cell, h = nn.Layer(5, 3, activation="tanh", seed=0), [0, 0, 0]
    for x in draws.normal(size=(3, 2)):
        h = cell([*x, *h])
    titles = [box[0] for box in boxes_of(viz.draw(cg.sum(h)))]
    assert [title for title in titles if "tanh" in title] == [f"layer, step {at}: 3 tanh neurons" for at in range(3)]
    assert "layer.weights: 3 × 5" in titles


def test_frames_as_a_pdf_are_one_file_with_pages_of_one_size(tmp_path):
    w = Value(3)
    frames = viz.frames((w * 200 - 1) ** 2, tmp_path / "new" / "steps.PDF")
    assert [path.name for path in (tmp_path / "new").iterdir()] == ["steps.PDF"]
    pages = pypdf.PdfReader(tmp_path / "new" / "steps.PDF").pages
    assert len(pages) == len(frames) == 7 and len({tuple(page.mediabox) for page in pages}) == 1
    headings = [f"{way},step{step}of3" for way in ("forward", "backward") for step in (1, 2, 3)]
    assert all(heading in "".join(page.extract_text().split()) for heading, page in zip(headings, pages[1:]))
