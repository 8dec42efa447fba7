from dataclasses import replace

import numpy as np
import pytest

import cleargrad as cg
from cleargrad import nn
from cleargrad.engine.compiler.arrays.groups import split_means
from cleargrad.engine.compiler.ir.matrices import matrix_products, outer_products
from cleargrad.engine.compiler.ir.passes import PASSES, drop_dead_code, form_dots, optimize
from cleargrad.engine.compiler.ir.program import AFTER, BEFORE, ROW, Matrix, Operation
from cleargrad.engine.compiler.trace.builder import Guard
from cleargrad.engine.compiler.trace.gradient import forward_program, gradient_program
from cleargrad.engine.compiler.trace.tracing import Trace
from cleargrad.engine.core.primitives import Primitive
from cleargrad.engine.data.rows import Argument


def computed(program):
    operations = (program.operations[position] for position in program.order)
    return [operation.kind.name for operation in operations if operation.arguments]


def chain(emit, terms):
    total, *others = terms
    for term in others:
        total = emit("ADD", total, term)
    return total


def test_dead_code_is_removed(write_program):
    program = write_program(lambda emit, w, x, _: [emit("SIN", emit("EXP", x[0])), emit("COS", x[0])][1:], 0, 1)
    assert (computed(program), computed(drop_dead_code(program))) == (["EXP", "SIN", "COS"], ["COS"])


def test_a_chain_of_products_becomes_one_dot_in_its_own_order(write_program):
    def body(emit, w, x, constant):
        return [chain(emit, [constant(0), *(emit("MUL", *pair) for pair in zip(w, x)), w[3]])]

    program = form_dots(write_program(body, 4, 3))
    assert computed(program) == ["DOT"]
    assert program.operations[program.outputs.per_row[0]].arguments == (0, 1, 2, 3, 4, 5, 6, program.one)


def test_a_link_that_is_used_elsewhere_ends_the_chain(write_program):
    def body(emit, w, x, _):
        part = chain(emit, x[:4])
        return [part, chain(emit, [part, *x[4:]])]

    assert computed(form_dots(write_program(body, 0, 7))) == ["SUM", "SUM"]


def test_weights_times_inputs_are_split_from_the_rest_of_a_dot(write_program):
    def body(emit, w, x, _):
        return [emit("DOT", w[0], x[1], x[0], w[2], x[0], w[1], x[1], w[3])]

    program = optimize(write_program(body, 4, 2))
    assert computed(program) == ["DOT", "AFFINE", "DOT"]
    (product,) = matrix_products(program)
    assert (product.weights, product.inputs, program.stages[product.biases[0]]) == ([(0, 1)], (4, 5), BEFORE)


def test_a_layers_gradient_is_one_outer_product():
    layer = nn.Layer(3, 4, activation="tanh", seed=0)
    program = cg.compile(lambda x: cg.norm(layer(x)), layer.parameters()).program(np.ones((1, 3)))
    products, alone = outer_products(program)
    assert [sorted([len(product.lefts), len(product.rights)]) for product in products] == [[3, 4]]
    assert len(alone) == 1 + 4  # the loss and the biases
    assert "for each row:" in str(program) and "= affine %0 %1 %2 " in str(program)


def test_each_pass_leaves_a_sound_program(expression, ours, verify):
    p = cg.array([0.1, 0.2, 0.7])
    trace = Trace(lambda x: expression(ours, x[0] + p[0], x[1] * p[1], p[2]), list(p), [Argument("x", (2,))])
    with trace.recording.open():
        gradients = [gradient_program(trace, guard, padded=padded) for guard in Guard for padded in (True, False)]
        for program in forward_program(trace), *gradients:
            for improve in *PASSES, split_means:
                verify(program)
                program = improve(program)
            verify(program)


def test_each_pass_keeps_the_numbers(interpret, eagerly, draws):
    W, X = cg.array(draws.normal(size=(3, 5))), draws.normal(size=(7, 4))

    def row_loss(x):
        hidden = [cg.tanh(sum(w * entry for w, entry in zip(row, x)) + row[4] * W[0, 0] + x[0] * x[1]) for row in W]
        return cg.dot(hidden, W[:, 0]) ** 2 + cg.sum(W * W)

    mean, gradient = eagerly(row_loss, list(W.flat), X)
    trace = Trace(row_loss, list(W.flat), [Argument("x", (4,))])
    with trace.recording.open():
        program = gradient_program(trace, Guard.NONE, padded=False)
    for improve in *PASSES, split_means:
        before, program = computed(program), improve(program)
        np.testing.assert_allclose(interpret(program, cg.data(W).ravel(), X)[0], [0, mean, *gradient], rtol=1e-13)
        assert improve is drop_dead_code or computed(program) != before


@pytest.mark.parametrize(
    "last, fault",
    [
        (Operation(Primitive.MUL, (0, 1), BEFORE), "belongs to the stage ROW"),
        (Operation(Primitive.EXP, (0, 1), ROW), "wrong arguments"),
        (Operation(Primitive.DOT, (0, 1, 1), ROW), "wrong arguments"),
        (Operation(Matrix.AFFINE, (1, 0, 2), ROW), "wrong arguments"),
        (Operation(Primitive.NEG, (4,), ROW), "before one of its arguments"),
        (Operation(Matrix.MEAN, (0, 1), AFTER), "not known until after the rows"),
    ],
)
def test_the_verifier_finds_faults(write_program, verify, last, fault):
    program = write_program(lambda emit, w, x, _: [emit("MUL", w[0], x[0])], 1, 1)
    verify(program)
    with pytest.raises(AssertionError, match=fault):
        verify(replace(program, operations=[*program.operations[:-1], last]))
    with pytest.raises(AssertionError, match="never computed"):
        verify(replace(program, order=program.order[:-1]))
