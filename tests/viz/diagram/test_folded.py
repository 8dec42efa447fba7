"""What a folded diagram says is enough, and true: these tests compute from its text alone."""

import re
from contextlib import suppress
from xml.etree import ElementTree

import numpy as np
import pypdf
import pytest
import scipy.special

import cleargrad as cg
from cleargrad import Value, nn, viz
from cleargrad.viz.diagram import drawing

SVG = "{http://www.w3.org/2000/svg}"
ACTIVATIONS = {"relu": lambda z: max(z, 0), "tanh": np.tanh, "sigmoid": scipy.special.expit, "linear": lambda z: z}
FUNCTIONS = {name: getattr(np, name) for name in ["tanh", "exp", "log", "sqrt", "abs", "sum", "mean", "maximum"]} | {
    "sigmoid": scipy.special.expit,
    "relu": lambda z: np.maximum(z, 0),
    "softmax": lambda z, axis=-1: scipy.special.softmax(z, axis=axis),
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
    array = type(
        "Array", (), {"__getitem__": lambda _, entries: np.array(entries if type(entries) is tuple else [entries])}
    )()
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
            table = box[3:] if "linear" in box[0] else box[4:]
            for given, use in zip(table[::3], table[1::3]):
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
        ("X @ W[:, :1] - y[:, None]", "X @ W[:, 0:1] − y[:, None]"),
        ("(cg.sigmoid(X @ W) * np.tanh(X)).sum(axis=0)", "sum(sigmoid(X @ W) × tanh(X), axis=0)"),
        ("((X - X.mean(axis=0)) ** 2).mean(axis=0)", "mean((X − mean(X, axis=0))², axis=0)"),
        ("(X @ W.T).sum(axis=1)", "sum(X @ W.T, axis=1)"),
        ("cg.softmax(X @ W, axis=0)", "softmax(X @ W, axis=0)"),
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
    i = "ᵢ" if is_a_loop else ""
    assert ("is a guess" in diagram.source) == is_a_loop
    assert set(titles_of(diagram)) == {
        f"state{i}: 5 × 3",
        "mix: 3 × 3",
        "readout: 3 numbers",
        f"gate{i} = sigmoid(state{i} @ mix)",
        f"score{i} = (gate{i} × state{i}) @ readout",
        f"L = sum(score{i}²)",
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
    formula = "pᵢ[picked] = softmax(X @ W)[range(4), classes]" if picks_one else "pᵢ = softmax(X @ W)"
    assert formula in titles_of(viz.draw(L, level="names"))


def test_two_values_that_are_alike_are_not_taken_for_a_loop():
    w, a, b = Value(2), Value(3), Value(4)
    earlier = w * a + 1
    p = w * b
    assert "p = w × b" in titles_of(viz.draw(earlier * p, level="names"))


def drawn_by_names(lines, variables):
    """Run the lines, of which the last sets L, and draw L where only their variables are in sight."""
    scope = variables | {"cg": cg, "np": np, "viz": viz}
    exec("\n".join([*lines, "diagram = viz.draw(L, level='names')"]), scope)
    return scope["diagram"], scope


@pytest.mark.parametrize(
    "code, title",
    [
        ("u = np.tanh(A @ z); y = A @ x; L = cg.sum(y * u)", "y = A @ x"),
        ("s = (x - w) ** 2; d = x - z; L = cg.dot(d, s)", "d = x − z"),
        ("h = np.tanh(A @ x); y = A @ h; L = cg.sum(y**2)", "y = A @ h"),
        ("fit = cg.sum((z - x) ** 2); k = x[1:] - x[:-1]; L = fit + cg.sum(k**2)", "k = x[1:3] − x[0:2]"),
        ("q = np.tanh(A @ w); k = np.tanh(A @ z); v = A @ x; L = cg.sum(q * k * v)", "v = A @ x"),
        ("s = np.tanh(A @ A[0]) * np.exp(A @ A[1]); y = A @ A[2]; L = cg.sum(s * y)", "y = A @ A[2]"),
    ],
)
def test_an_earlier_result_of_the_same_op_is_not_taken_for_a_turn_of_a_loop(code, title, draws):
    shapes = {"A": (3, 3), "x": 3, "z": 3, "w": 3}
    diagram, _ = drawn_by_names([code], {name: cg.array(draws.normal(size=shape)) for name, shape in shapes.items()})
    assert title in titles_of(diagram) and "guess" not in diagram.source


def test_a_recurrence_may_start_from_an_array_with_a_name_of_its_own(draws):
    W, start = cg.array(draws.normal(size=(2, 2))), cg.array([1, 2])
    h = start
    for _ in range(3):
        gate = cg.sigmoid(W @ h)
        h = gate * h + 1
    assert {"h₁ = gate₁ × start + 1", "h₃ = gate₃ × h₂ + 1"} <= set(titles_of(viz.draw(cg.sum(h), level="names")))


FORMS = [
    *[
        "{} + {}",
        "{} - {}",
        "{} * {}",
        "{} / (2 + {} ** 2)",
        "{} @ {}",
        "{} @ {}",
        "{} @ {}",
        "{}.T",
        "{}[1:]",
        "{}[0]",
    ],
    *["np.tanh({})", "cg.sigmoid({})", "{} ** 2", "-{}", "cg.softmax({})", "cg.softmax({}, axis=0)"],
    *["{}.sum(axis=0)", "{}.mean(axis=-1)", "{}.sum(axis=-1, keepdims=True)"],
]


def random_program(draws):
    """Some arrays, and lines with no loop. There are few names and ops, so that many results are alike by chance."""
    rows, columns = draws.integers(1, 4, size=2)
    shapes = {"A": (rows, columns), "B": (columns, columns), "x": columns, "z": columns}
    inputs = {name: cg.array(draws.normal(size=shape)) for name, shape in shapes.items()}
    known, lines, forms = dict(inputs), [], draws.choice(FORMS, size=5)

    def expression(depth):
        if not depth:
            return draws.choice(list(known))
        return "(" + draws.choice(forms).format(*(expression(draws.integers(depth)) for _ in range(2))) + ")"

    for _ in range(12):
        code, name = expression(3), f"r{len(lines)}"
        with suppress(ValueError, IndexError, TypeError, AttributeError, RuntimeWarning):  # the shapes do not fit
            result = eval(code, known | {"cg": cg, "np": np})
            if np.size(result) and len(lines) < 5:
                known[name] = result
                lines.append(f"{name} = {code}")
    return [*lines, f"L = {' + '.join(f'cg.sum({name})' for name in known)}"], inputs


@pytest.mark.parametrize("seed", range(100))
def test_without_a_loop_each_box_has_its_variables_numbers_and_a_true_formula(seed, monkeypatch):
    lines, inputs = random_program(np.random.default_rng(seed))
    pictures = []
    monkeypatch.setattr(drawing, "to_dot", lambda picture, *_: pictures.append(picture))
    _, scope = drawn_by_names(lines, inputs)
    numbers = {name: np.array(cg.data(held)) for name, held in scope.items() if isinstance(held, Value | np.ndarray)}
    for box in pictures[0].boxes:
        group = box.group
        if group.kind == "named":
            shown_numbers = np.reshape(cg.data(group.shown), group.shape)
            assert group.title in numbers or re.fullmatch(r"r\d\[\d]", group.title), lines
            np.testing.assert_array_equal(shown_numbers, evaluated(group.title, numbers), str(lines), strict=True)
            if group.formula and "…" not in group.formula:
                computed = evaluated(group.formula.partition(" = ")[2], numbers)
                assert np.shape(computed) == group.shape, (group.formula, lines)
                assert computed == pytest.approx(shown_numbers), (group.formula, lines)


def test_a_neuron_tells_its_sum_from_its_output():
    neuron = nn.Neuron(1, activation="tanh")
    neuron.w[0].data, neuron.b.data = 0.5, -2
    L = nn.Sequential(neuron, nn.Neuron(1, nonlin=False, seed=0))([3])
    L.backward()
    key, sheet = (boxes_of(viz.draw(L, level="neurons", hide=hide))[1] for hide in ([], ["values", "gradients"]))
    after = neuron.b.grad / (1 - np.tanh(-0.5) ** 2)
    assert key[1:4] == ["sum = −0.5", f"tanh(sum) = {shown(np.tanh(-0.5))}", f"∂L/∂tanh(sum) = {shown(after)}"]
    assert sheet[1:4] == ["sum = _______", "tanh(sum) = _______", "∂L/∂tanh(sum) = _______"]


def test_the_arrows_into_a_cross_entropy_have_their_labels_beside_their_own_outputs():
    diagram = viz.draw(nn.cross_entropy(nn.MLP(2, [2, 3], seed=0)([1, 2]), 1))
    heights = {
        text.text: float(text.get("y")) for text in ElementTree.fromstring(diagram._repr_svg_()).iter(f"{SVG}text")
    }
    middles = [next(y for text, y in heights.items() if text.startswith(f"output[{at}]")) + 40 for at in range(3)]
    labels = [next(y for text, y in heights.items() if f"p[{at}] − y[{at}]" in text) for at in range(3)]
    assert [np.abs(np.subtract(middles, y)).argmin() for y in labels] == [0, 1, 2]
    assert "y is 1 for the true class" in diagram.source


def test_a_model_is_drawn_with_the_names_that_its_inputs_are_given():
    model = nn.LinearRegression().fit([[0, 1], [1, 0], [2, 2], [3, 1]], [1, 2, 4, 3])
    model.feature_names = ["depth", "flipper"]
    assert ["depth"] in boxes_of(viz.draw(model)) and ["flipper"] in boxes_of(viz.draw(model))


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
