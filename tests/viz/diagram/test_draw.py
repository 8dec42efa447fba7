import inspect
import os
import random
import re
import subprocess
import sys
from xml.etree import ElementTree

import numpy as np
import pytest

import cleargrad as cg
from cleargrad import Value, nn, viz
from cleargrad.viz.diagram import render
from cleargrad.viz.diagram.options import Options

SVG = "{http://www.w3.org/2000/svg}"


def rendered(diagram):
    return ElementTree.fromstring(diagram._repr_svg_())


def texts(element):
    return [text.text for text in element.iter(f"{SVG}text")]


def parts(diagram, kind):
    return [texts(group) for group in rendered(diagram).iter(f"{SVG}g") if group.get("class") == kind]


def test_a_box_has_formula_number_and_gradient_and_an_arrow_its_local_derivative():
    a, b = Value(3), Value(5)
    square = a * a
    difference = square - b
    L = difference * 7
    L.backward()
    diagram = viz.draw(L)
    assert sorted(parts(diagram, "node")) == [
        ["L = difference × 7", "28", "∂L/∂L = 1"],
        ["a", "3", "∂L/∂a = 42"],
        ["b", "5", "∂L/∂b = −7"],
        ["difference = square − b", "4", "∂L/∂difference = 7"],
        ["square = a × a", "9", "∂L/∂square = 7"],
    ]
    assert sorted(parts(diagram, "edge")) == [
        ["∂L/∂difference = 7"],
        ["∂difference/∂b = −1"],
        ["∂difference/∂square = 1"],
        ["∂square/∂(left a) = 3"],
        ["∂square/∂(right a) = 3"],
    ]


def test_a_local_derivative_is_not_taken_for_the_gradient_with_the_same_symbol():
    a = Value(3)
    L = a**2 + a
    L.backward()
    assert ["a", "3", "∂L/∂a = 7"] in parts(viz.draw(L), "node")
    assert ["∂L/∂a = 1 directly"] in parts(viz.draw(L), "edge")


def leftward_arrows(diagram):
    """The text of each arrow whose head is at the left end of its line."""
    found = []
    for group in rendered(diagram).iter(f"{SVG}g"):
        if group.get("class") == "edge":
            line = [float(x) for x in re.findall(r"(-?[\d.]+),", group.find(f"{SVG}path").get("d"))]
            head = [float(x) for x in re.findall(r"(-?[\d.]+),", group.find(f"{SVG}polygon").get("points"))]
            if np.mean(head) < np.mean(line):
                found.append(texts(group))
    return found


def test_only_the_arrows_of_a_backward_step_point_backward():
    w, x = Value(3), Value(2)
    p = w * x
    L = p**2
    first = [["1 × 12 = 12", "∂L/∂p = 12"]]
    second = [["12 × 2 = 24", "∂p/∂w = 2"], ["12 × 3 = 36", "∂p/∂x = 3"]]
    assert [leftward_arrows(viz.draw(L, step=step)) for step in (None, 1, 2)] == [[], first, second]
    assert [leftward_arrows(frame) for frame in viz.frames(L)] == [[], [], [], first, second]
    folded = nn.MLP(2, [3, 1], activation="tanh", seed=0)([1, 2])
    assert len(leftward_arrows(viz.draw(folded, level="neurons", step=2))) == 3


def test_not_computed_yet_differs_from_zero():
    x = Value(-1)
    doubled = 2 * x
    L = doubled.relu()
    assert [box[2].split(" = ")[1] for box in parts(viz.draw(L), "node")] == ["…"] * 3
    L.backward()
    assert "∂L/∂x = 0" in viz.draw(L).source and "dashed" in viz.draw(L).source


def test_a_pass_that_is_half_done_shows_as_such():
    x = Value(1)
    inner = 2 * x
    L = inner * 3
    next(L.backward_steps())
    assert all(text in viz.draw(L).source for text in ["∂L/∂inner = 3", "∂L/∂x = …"])


def test_labels_are_drawn_as_typed(awkward_labels):
    total = cg.sum([Value(1, label=label) for label in [*awkward_labels, "two\nlines\0"]])
    assert {*awkward_labels, r"two\nlines\x00"} <= set(texts(rendered(viz.draw(total))))


@pytest.mark.parametrize(
    "name, start", [("net.svg", b"<?xml"), ("net.PNG", b"\x89PNG"), ("net.pdf", b"%PDF"), ("net.dot", b"digraph")]
)
def test_the_extension_picks_the_format_and_one_file_is_written(tmp_path, name, start):
    viz.draw(Value(1) + 1, tmp_path / name)
    assert os.listdir(tmp_path) == [name] and (tmp_path / name).read_bytes().startswith(start)


def test_with_no_dot_on_path_it_renders_in_silence_and_the_same_each_time(tmp_path):
    script = "from cleargrad import nn, viz; L = nn.MLP(2, [2, 1], seed=0)([1, 2]); L.backward(); "
    script += "print(ascii(viz.draw(L, 'a.png').source))"
    first, second = (
        subprocess.run(
            [sys.executable, "-c", script],
            cwd=tmp_path,
            env=os.environ | {"PATH": "", "PYTHONHASHSEED": seed},
            capture_output=True,
        )
        for seed in "12"
    )
    assert (first.stderr, first.stdout) == (b"", second.stdout) and os.listdir(tmp_path) == ["a.png"]


def test_every_op_and_its_derivative_can_be_drawn(catalogue, points, ours):
    sources = []
    for expression in catalogue.values():
        values = cg.array(points[0])
        derivative = cg.grad(lambda x, expression=expression: expression(ours, *x))(values)[2]
        sources += [viz.draw(value).source for value in (expression(ours, *values), derivative)]
    assert all(b"<svg" in picture for picture in render.render(sources, "svg"))


@pytest.mark.parametrize(
    "sizes, count, level, folded",
    [
        ([2, 1], 1, "ops", None),
        ([2, 4, 4, 1], 1, "neurons", "Each neuron"),
        ([2, 4, 4, 1], 4, "layers", "Each layer"),
        ([2, 16, 16, 1], 100, "rows", "100 rows"),
    ],
)
def test_the_finest_legible_level_is_chosen_and_says_what_it_folded(sizes, count, level, folded, network_loss):
    loss, _ = network_loss(sizes, count)
    loss.backward()
    diagram = viz.draw(loss)
    assert diagram.level == level and (folded or "") in diagram.source
    assert float(rendered(diagram).get("width").removesuffix("pt")) <= 2000  # 13-point text is 9 pixels at 1,400 wide


def test_neurons_written_by_hand_are_recognised():
    layers = [[cg.array(np.ones(size + 1)) for _ in range(count)] for size, count in [(3, 4), (4, 4), (4, 1)]]
    x = [1.0, 2.0, 3.0]
    for layer in layers:
        x = [sum((w * xi for w, xi in zip(neuron, x)), neuron[-1]).tanh() for neuron in layer]
    assert len(parts(viz.draw(x[0], level="neurons"), "node")) == 3 + 9
    assert len(parts(viz.draw(x[0], level="layers"), "node")) == 1 + 3 * 3  # each has its weights and biases


def tangle(size, reach):
    choose, nodes = random.Random(0), list(cg.array([0.5] * 5))
    for _ in range(size):
        nodes.append(nodes[-1] * choose.choice(nodes[-reach:]))
    return nodes[-1]


@pytest.mark.parametrize(
    "build",
    [
        lambda: tangle(60, 60),
        lambda: tangle(5000, 5000),
        lambda: tangle(300_000, 3),
        lambda: cg.sum(cg.array(np.ones(50_000))),
    ],
)
def test_a_graph_without_structure_shows_its_end_and_says_so(build):
    value = build()
    diagram = viz.draw(value)
    assert "the rest are folded" in diagram.source and len(parts(diagram, "node")) <= 17


def test_a_level_that_would_hang_graphviz_is_refused(network_loss):
    for value in tangle(250, 250), network_loss([2, 16, 16, 1], 100)[0]:
        with pytest.raises(ValueError, match="too tangled|the limit is"):
            viz.draw(value, level="ops")


def test_graphviz_is_stopped_if_it_takes_too_long(monkeypatch):
    monkeypatch.setattr(render, "_SECONDS", 0.001)
    with pytest.raises(ValueError, match="too tangled to lay out"):
        viz.draw(Value(1) + 1)._repr_svg_()


def test_each_option_changes_the_diagram():
    w, x, b = cg.array([1 / 3, 2]), cg.array([4, 5]), Value(1)
    z = cg.dot(w, x)
    L = (z + b) * 2
    assert "rankdir=TB" in viz.draw(L, direction="TB").source and ">0.33<" in viz.draw(L, precision=2).source
    assert (
        "w[1] × x[1]</B>" in viz.draw(L, open_dots=True).source and "z = v1 + v2" in viz.draw(L, open_dots=True).source
    )
    assert len(parts(viz.draw(L, paths_from=b), "node")) == 3
    assert ["x[0] (input)", "4"] in parts(viz.draw(L, inputs=x), "node")
    highlighted = viz.draw(L, step=2).source
    assert (
        all(text in highlighted for text in ["step 2 of 3: sum rule", "2 × 1 = 2", "∂L/∂w[0] = …"])
        and L.grad == b.grad == 0
    )


@pytest.mark.parametrize(
    "options, message",
    [
        ({"path": "net.jpg"}, "end the name with .svg"),
        ({"level": "layer"}, "level must be"),
        ({"level": "rows"}, "no rows"),
        ({"level": "names"}, "no names"),
        ({"hide": "answers"}, "hide takes any of"),
        ({"direction": "up"}, "direction must be"),
        ({"step": 2}, "no step 2: this backward pass has 1"),
        ({"precision": 0}, "from 1 to 17"),
        ({"paths_from": Value(1)}, "no path"),
    ],
)
def test_bad_options_are_refused(options, message):
    with pytest.raises(ValueError, match=message):
        viz.draw(Value(1) + 1, **options)


def test_draw_has_a_keyword_for_each_option_with_the_same_default():
    keywords = inspect.signature(viz.draw).parameters
    for name, option in inspect.signature(Options).parameters.items():
        assert keywords[name].default == option.default


def test_frames_refuses_a_bad_direction_as_draw_does():
    with pytest.raises(ValueError, match="direction must be"):
        viz.frames(Value(1) + 1, direction="up")


def test_frames_share_one_layout(tmp_path):
    L = nn.mse(nn.Neuron(2, activation="tanh", seed=0)([1.5, -2]), 1)
    frames = viz.frames(L, tmp_path / "step.svg", title="A neuron")
    assert sorted(os.listdir(tmp_path)) == [f"step-{number:02}.svg" for number in range(11)]
    assert len({frame.source for frame in frames}) == 11 and len(viz.frames(L, forward=False)) == 6
    assert [sum("…" in box[:2] for box in parts(frame, "node")) for frame in frames[:6]] == [5, 4, 3, 2, 1, 0]
    layouts = set()
    for path in tmp_path.iterdir():
        tree = ElementTree.parse(path).getroot()
        outlines = (group.find(f"{SVG}path").get("d") for group in tree.iter(f"{SVG}g") if group.get("class") == "node")
        layouts.add((tree.get("viewBox"), *outlines))
    assert len(layouts) == 1


def test_a_model_is_drawn_as_a_network_with_signs_and_sizes():
    neuron = nn.Neuron(2)
    neuron.w[0].data, neuron.w[1].data = 0.5, -2
    edges = [
        group.find(f"{SVG}path") for group in rendered(viz.draw(neuron)).iter(f"{SVG}g") if group.get("class") == "edge"
    ]
    widths = {edge.get("stroke"): float(edge.get("stroke-width", 1)) for edge in edges}
    assert widths[viz.colors.VERMILION] > widths[viz.colors.BLUE]
    assert {"784 inputs", "769 more", "128 relu", "10 linear"} <= set(texts(rendered(viz.draw(nn.MLP(784, [128, 10])))))
    for thing, message in ([Value(1), 2.0], "holds float"), ([], "holds nothing"), ("L", "not str"):
        with pytest.raises(TypeError, match=message):
            viz.draw(thing)


def test_stale_numbers_and_left_over_gradients_are_pointed_out():
    w = Value(3)
    L = (w * 2 - 1) ** 2
    L.backward()
    assert "Changed since" not in viz.draw(L).source and "zero_grad" not in viz.draw(L).source
    L.backward()
    w.data = 1
    diagram = viz.draw(L)
    assert ["w", "3", "∂L/∂w = 40"] in parts(diagram, "node")
    assert "Changed since: w." in diagram.source and "zero_grad missed?): w." in diagram.source


def test_a_gradient_that_has_partly_arrived_says_so():
    a = Value(3)
    L = a.exp() + a
    assert "∂L/∂a = 1 so far" in viz.draw(L, step=1).source and "so far" not in viz.draw(L, step=2).source


@pytest.mark.parametrize(
    "combine, title",
    [
        (cg.mean, "mean of 6 rows"),
        (lambda rows: -sum(rows), "−sum of 6 rows"),
        (lambda rows: sum(rows) / 2, "0.5 × sum of 6 rows"),
        (lambda rows: cg.mean(rows).sqrt(), "6 rows, combined"),
    ],
)
def test_the_total_of_the_rows_says_how_they_were_combined(combine, title):
    w, b = Value(1), Value(2)
    L = combine([(w * x + b) ** 2 for x in range(6)])
    assert f"L = {title}<" in viz.draw(L, level="rows").source
    penalty = 0.1 * (w * w + b * b)
    assert ["penalty = penalty: 4 ops", "0.5", "∂out/∂penalty = …"] in parts(
        viz.draw(L + penalty, level="rows"), "node"
    )


def test_weights_are_told_from_inputs_on_either_side_of_the_product():
    w1, w2, x1, x2, b = map(Value, (-3, 1, 2, 0.5, 6))
    for total in x1 * w1 + x2 * w2 + b, w1 * x1 + x2 * w2 + b:
        lines = [line.strip() for line in texts(rendered(viz.draw(total.tanh(), level="neurons")))]
        assert {"w1 = −3", "× x1", "w2 = 1", "× x2", "b = 6"} <= set(lines)


def test_the_paths_from_a_folded_weight_start_at_that_weight(network_loss):
    loss, model = network_loss([2, 16, 16, 1], 20)
    boxes = parts(viz.draw(loss, paths_from=model.layers[0].neurons[0].w[0]), "node")
    assert [box[0] for box in boxes if box[0].startswith("layer")] == ["layer0.neuron0.w0"]


def test_a_node_has_one_name_everywhere():
    a, b = Value(1), Value(2)
    q = (a * a - b) / (a + b * 7)
    assert all("q = v2 / v4" in text for text in (cg.explain(q), viz.draw(q).source, viz.draw(q, paths_from=b).source))


def size_of(diagram):
    return [float(rendered(diagram).get(side).removesuffix("pt")) for side in ("width", "height")]


def centres(diagram):
    groups = (group for group in rendered(diagram).iter(f"{SVG}g") if group.get("class") == "node")
    return {texts(group)[0]: [float(group.find(f".//{SVG}text").get(axis)) for axis in "xy"] for group in groups}


def test_every_part_of_a_sequential_is_shown():
    first, second = nn.Layer(2, 3, nonlin=False), nn.Layer(3, 1, nonlin=False)
    assert "then relu" in viz.draw(nn.Sequential(first, cg.relu, second)).source
    assert "relu" not in viz.draw(nn.Sequential(first, second)).source
    model = nn.Sequential(nn.Standardize([[0, 1], [1, 0]]), lambda x: [*x, x[0] * x[1]], nn.Layer(3, 2), cg.softmax)
    assert {"standardised", "lambda", "3 features", "2 relu", "softmax"} <= set(texts(rendered(viz.draw(model))))


def test_cross_entropy_shows_its_logits_in_order_and_p_minus_y():
    logits = np.array([0, 3, -2, 1])
    p, z = np.exp(logits) / np.exp(logits).sum(), cg.array(logits)
    L = nn.cross_entropy(z, 3)
    L.backward()
    diagram = viz.draw(L)
    assert sorted(centres(diagram), key=lambda title: centres(diagram)[title][1])[0] == "z[0]"
    assert [centres(diagram)[f"z[{i}]"][1] for i in range(4)] == sorted(
        centres(diagram)[f"z[{i}]"][1] for i in range(4)
    )
    assert (
        f"p = ({', '.join(f'{share:.4g}' for share in p)})" in diagram.source
        and "max(" not in diagram.source.replace("softmax", "")
    )
    assert f"∂L/∂z[3] = p[3] − y[3] = −{1 - p[3]:.4g}" in diagram.source


@pytest.mark.parametrize("as_input", [float, Value])
def test_a_recurrence_is_a_chain_with_its_parameters(as_input):
    w, u, b, h = Value(0.5), Value(-0.8), Value(0.1), Value(0.0)
    for number in 1, 2, -1, 0.5, 3:
        h = (w * as_input(number) + u * h + b).tanh()
    h.backward()
    diagram = viz.draw(h)
    steps = [
        place for title, place in sorted(centres(diagram).items(), key=lambda item: item[1][0]) if "tanh(w ×" in title
    ]
    assert len(steps) == 5 and max(y for _, y in steps) - min(y for _, y in steps) < 80 and size_of(diagram)[1] < 800
    gradients = {box[0]: box[2] for box in parts(diagram, "node")}
    assert [gradients[name] for name in "wub"] == [
        f"∂h/∂{n} = {v.grad:.4g}".replace("-", "−") for n, v in zip("wub", (w, u, b))
    ]
    assert "input 0" not in diagram.source


def test_an_attention_head_is_drawn_by_the_names_of_its_arrays(draws):
    X = cg.array(draws.normal(size=(3, 4)))
    Wq, Wk, Wv = (cg.array(draws.normal(size=(4, 2))) for _ in range(3))
    Q, K, V = X @ Wq, X @ Wk, X @ Wv
    A = cg.softmax(Q @ K.T / 2**0.5)
    row, everything = A[0], [X, Wq, Wk, Wv]  # noqa: F841  (neither is what a reader wants)
    L = cg.sum((A @ V) ** 2)
    L.backward()
    diagram = viz.draw(L)
    boxes = {box[0]: box[1:] for box in parts(diagram, "node")}
    assert diagram.level == "names" and size_of(diagram)[1] < 0.6 * size_of(diagram)[0]
    assert set(boxes) == {
        "X: 3 × 4",
        *(f"W{n}: 4 × 2" for n in "qkv"),
        *(f"{n} = X @ W{n.lower()}" for n in "QKV"),
        "A = softmax((Q @ K.T) / 1.414)",
        "L = sum((A @ V)²)",
    }
    cells = [f"{number:.2g}".replace("-", "−") for table in (cg.data(A), cg.grads(A)) for number in table.flat]
    assert boxes["A = softmax((Q @ K.T) / 1.414)"] == ["3 × 3", "values", *cells[:9], "∂L/∂A", *cells[9:]]
    assert diagram.source.count("->") == 10
    assert len({frame.source for frame in viz.frames(cg.sum(A[0] ** 2), level="names")}) > 20


def test_names_of_layers_of_labels_and_of_states(draws):
    model, x = nn.MLP(40, [30, 2], seed=0), cg.array(draws.normal(size=40), label="<x>")
    titles = {box[0] for box in parts(viz.draw(model(x), level="names"), "node")}
    assert {"layer0.weights: 30 × 40", "layer1.biases: 2 numbers", "<x>: 40 numbers"} <= titles
    W, states = cg.array(draws.normal(size=(3, 3))), [cg.array([1, 2, 3])]
    for _ in range(3):
        states.append(np.tanh(W @ states[-1]))
    assert {f"states[{step + 1}] = tanh(W @ states[{step}])" for step in range(3)} <= set(
        centres(viz.draw(states[-1], level="names"))
    )


def test_a_leaf_with_no_name_is_drawn_even_if_its_number_equals_the_result():
    w = Value(1)
    assert {"w", "u2", "out = w × u2"} == set(centres(viz.draw(w * Value(3), level="names")))


def test_rows_that_share_an_op_are_one_row():
    w = Value(1)
    errors = [((w * x).tanh() - 1) ** 2 for x in range(4)]
    diagram = viz.draw(cg.sum([*errors, errors[0] * errors[3]]), level="rows")
    assert "Each of the 3 rows" in diagram.source and "row 0: 9 ops" in diagram.source


def test_several_outputs_are_drawn_in_one_diagram():
    x = Value(2)
    diagram = viz.draw(cg.array([x * 3, x.exp()]))
    assert {box[0] for box in parts(diagram, "node")} == {"x", "out[0] = x × 3", "out[1] = exp(x)"}
    with pytest.raises(TypeError, match="one Value"):
        viz.draw([x * 3, x * 2], step=1)


def test_a_second_derivative_is_in_terms_of_x():
    x = Value(1.5)
    second = cg.grad(cg.grad(lambda x: x**3 * cg.sin(x)))(x)
    formulas = [box[0].partition(" = ")[2] for box in parts(viz.draw(second), "node")]
    assert {"x³", "sin(x)", "cos(x)", "2 × x"} <= set(formulas) and len(set(formulas)) == len(formulas)
    assert not [formula for formula in formulas if formula == "x" or formula.endswith("^1")]


def test_captions_are_true_of_the_picture(network_loss):
    w = Value(3)
    L = w * 2
    L.grad, w.grad = 1.0, 5.0
    assert "set by hand" in viz.draw(L).source and "zero_grad" not in viz.draw(L).source
    loss, model = network_loss([2, 4, 4, 1], 1)
    model.layers[0].neurons[0].w[0].data = 7
    assert "Changed since: layer0.neuron0.w0." in viz.draw(loss).source
    assert "Changed since: 1 value not drawn here." in viz.draw(loss, paths_from=loss).source


@pytest.mark.parametrize(
    "hide, gone",
    [
        ("values", ["221", "217"]),
        ("slopes", ["∂v1/∂x = 13", "∂v1/∂w = 17"]),
        (["gradients"], ["∂L/∂w = 17", "∂L/∂x = 13", "∂L/∂L = 1"]),
    ],
)
def test_a_worksheet_has_blanks_and_keeps_what_is_given(hide, gone):
    w, x = Value(13), Value(17)
    L = w * x - 4
    L.backward()
    whole, sheet = viz.draw(L).source, viz.draw(L, hide=hide, title="<Quiz> 1")
    assert all(text in whole and text not in sheet.source for text in gone) and "_____" in sheet.source
    assert {"<Quiz> 1", "13", "17"} <= set(texts(rendered(sheet)))


def test_a_worksheet_from_any_diagram(network_loss):
    loss, model = network_loss([2, 4, 4, 1], 4)
    loss.backward()
    for level in "neurons", "layers", "rows", "names":
        sheet = viz.draw(loss, level=level, hide=("values", "slopes", "gradients"))
        assert "_____" in sheet.source and f"{loss.data:.4g}" not in sheet.source and "dashed" not in sheet.source
    assert viz.colors.BLUE not in viz.draw(model, hide="values").source
