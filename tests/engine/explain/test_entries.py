import math
from xml.etree import ElementTree

import numpy as np
import pytest

import cleargrad as cg
from cleargrad import Value, nn


def working(_values, **options):  # with the underscore, the array is not called by this name
    forward = cg.explain(_values, **options).partition("\n\n")[0]
    return [line.strip() for line in forward.splitlines()[1:]]


def test_a_matrix_times_a_vector_is_worked_entry_by_entry():
    A, x = cg.array([[2, 1], [0, -3]]), cg.array([3, 4])
    y = A @ x
    x[0].grad = 5.0
    assert working(y) == [
        "y[0] = A[0, 0] × x[0] + A[0, 1] × x[1] = 2 × 3 + 1 × 4 = 10",
        "y[1] = A[1, 0] × x[0] + A[1, 1] × x[1] = 0 × 3 + (−3) × 4 = −12",
    ]
    assert "Result\n  [ 10 −12]\n\nA backward pass starts from one number" in cg.explain(y)
    assert cg.grads(x).tolist() == [5, 0]


def test_a_long_product_names_its_row_and_column():
    A, B = cg.array([[1, 2, 3], [4, 5, 6]]), cg.array([[1, 0], [2, 1], [0, 3]])
    assert working(A @ B)[2] == "out[1, 0] = A[1, :] · B[:, 0] = 4 × 1 + 5 × 2 + 6 × 0 = 14"


def test_a_part_or_a_shuffle_of_a_vector_is_not_called_by_its_name():
    A, x = cg.array(np.ones((2, 5))), cg.array([1, 2, 3, 4, 5])
    assert working(A[:, :4] @ x[:4])[1].startswith("out[1] = A[1, :4] · x[:4] =")
    assert working(A @ x[[0, 2, 1, 3, 4]])[0].startswith("out[0] = A[0, :] · (x[0], x[2], …, x[4]) =")


def test_broadcasting_shows_which_entry_is_used_again():
    A, b = cg.array([[1, 2], [3, 4]]), cg.array([10, 20])
    assert working(A + b)[1::2] == [
        "out[0, 1] = A[0, 1] + b[1] = 2 + 20 = 22",
        "out[1, 1] = A[1, 1] + b[1] = 4 + 20 = 24",
    ]


def test_softmax_is_worked_as_a_share_of_the_exponentials():
    z = cg.array([1, -2])
    share = math.exp(-2) / (math.exp(1) + math.exp(-2))
    assert (
        working(cg.softmax(z), precision=2)[1] == f"out[1] = softmax(z)[1] = exp(−2) / (exp(1) + exp(−2)) = {share:.2g}"
    )


def test_several_steps_with_a_plain_operand_come_in_the_order_that_they_ran():
    x = cg.array([3, 4])
    z = np.array([[1, 2], [1, -2]]) @ x
    assert working(cg.relu(z)) == [
        "z[0] = 1 × x[0] + 2 × x[1] = 1 × 3 + 2 × 4 = 11",
        "z[1] = 1 × x[0] + (−2) × x[1] = 1 × 3 + (−2) × 4 = −5",
        "out[0] = relu(z[0]) = relu(11) = 11",
        "out[1] = relu(z[1]) = relu(−5) = 0",
    ]


def test_a_layers_outputs_are_explained_and_a_single_one_has_a_backward_pass():
    outputs = nn.Layer(2, 3)([1, 2])
    assert [line[:10] for line in working(outputs) if "relu" in line] == ["outputs[0]", "outputs[1]", "outputs[2]"]
    assert cg.explain(outputs[:1]) == cg.explain(outputs[0])


def test_entries_that_were_only_put_in_place_say_what_they_are():
    A = cg.array([[1, 2], [3, 4]])
    y = A[0] * 2
    assert working(A.T)[1] == "entry [0, 1] is A[1, 0] = 3"
    assert working([y[1], 5]) == ["y[1] = A[0, 1] × 2 = 2 × 2 = 4", "entry [0] is y[1] = 4", "entry [1] is 5"]


def test_a_leaf_that_has_changed_is_pointed_out():
    x = cg.array([3, 4])
    y = x * 2
    x[0].data = 1
    assert working(y)[:2] == ["x[0] = 3 (since changed to 1)", "y[0] = x[0] × 2 = 3 × 2 = 6"]


def test_a_gradient_is_worked_without_its_scaffolding():
    x = cg.array([3, 4])
    assert "out[0] = 2 × x[0] = 2 × 3 = 6" in working(cg.grad(lambda v: (v**2).sum())(x))


def test_many_entries_and_long_workings_are_cut_short_and_say_so():
    lines = working(cg.array(np.ones((30, 30))) * 2)
    assert len(lines) == 11 and lines[-1].startswith("… and 890 more entries")
    x = cg.array([0, 0])
    for _ in range(300):
        x = x + 1
    lines = working(x)
    assert len(lines) == 21 and "580 lines are left out" in lines[10] and lines[-1].endswith("299 + 1 = 300")


def test_it_is_typeset_with_labels_as_text():
    tree = ElementTree.fromstring(cg.explain(cg.array([1, 2], label="<b>&") * 3)._repr_html_())
    assert [text.text for text in tree.iter("mtext")][1] == "out[1] = <b>&[1] × 3 = 2 × 3 = 6"
    assert tree.find("pre").text == "[3 6]"


@pytest.mark.parametrize(
    "unfit", [3.0, "x", [], np.ones(2), [[Value(1)], [Value(1), Value(2)]], [cg.array(np.eye(2)), cg.array([1, 2])]]
)
def test_what_has_no_graph_or_no_shape_is_refused(unfit):
    with pytest.raises(TypeError, match="explain takes a Value, or an array"):
        cg.explain(unfit)
