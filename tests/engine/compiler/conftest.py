import numpy as np
import pytest

from cleargrad.engine.compiler.ir.program import ROW, Column, Leaf, Matrix, Outputs, Program, pairs
from cleargrad.engine.compiler.trace.recording import Recording
from cleargrad.engine.core.primitives import Primitive


@pytest.fixture(scope="session")
def write_program():
    def write(body, parameters=0, columns=0):
        """`body(emit, theta, row, constant)` gives the positions of a row's results."""
        recording = Recording(None)
        theta = list(recording.parameters(parameters))
        row = [recording.leaf(Leaf.COLUMN, ROW) for _ in range(columns)]
        zero, one = recording.constant(0), recording.constant(1)
        with recording.open():
            results = body(lambda name, *args: recording.emit(Primitive[name], args), theta, row, recording.constant)
        return Program(
            operations=recording.operations,
            order=list(range(parameters, len(recording.operations))),
            outputs=Outputs(zero, zero, per_row=tuple(results)),
            parameter_count=parameters,
            captured=[],
            constants=recording.constants,
            columns={position: Column(0, offset) for offset, position in enumerate(row)},
            row_shapes=((columns,),),
            zero=zero,
            one=one,
        )

    return write


@pytest.fixture(scope="session")
def interpret():
    def outputs_of(program, theta, X):
        """What a program means: each operation as the table of primitives computes it on floats."""
        numbers = {at: np.full(len(X), number) for at, number in enumerate(theta)}  # for each position, on each row
        for position in program.order:
            operation = program.operations[position]
            kind, arguments = operation.kind, [numbers[argument] for argument in operation.arguments]
            if kind is Leaf.COLUMN:
                result = X[:, program.columns[position].offset]
            elif isinstance(kind, Leaf):
                result = program.constants[position]
            elif isinstance(kind, Matrix):
                products = sum(a * b for a, b in pairs(arguments))
                result = products.mean() if kind is Matrix.MEAN else products + arguments[-1]
            else:
                result = [kind.on_floats(*row) for row in np.transpose(arguments).tolist()]
            numbers[position] = np.broadcast_to(np.array(result, float), len(X))
        return np.transpose([numbers[position] for position in program.outputs.all])

    return outputs_of
