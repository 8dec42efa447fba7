"""Matrices move vectors. Broadcasting reuses a value, and so adds up its gradients."""

from pictures import panels, save

import cleargrad as cg
from cleargrad import viz

turn = cg.array([[0, -1], [1, 0]])
shear = cg.array([[1, 1], [0, 1]])

# A matrix's columns are where the basis vectors land.
moved = turn @ [1, 0]
print(f"the quarter turn takes (1, 0) to {cg.data(moved)}, its first column")

# A product of matrices is one move after the other, and the order matters.
turn_then_shear = shear @ turn
shear_then_turn = turn @ shear
print(f"turn, then shear: {cg.data(turn_then_shear).tolist()}")
print(f"shear, then turn: {cg.data(shear_then_turn).tolist()}")

# * is not that product. It multiplies entry by entry: the Hadamard product.
hadamard = turn * shear
print(f"turn * shear:     {cg.data(hadamard).tolist()}")

# Broadcasting adds the same shift to each of three points.
points = cg.array([[0, 0], [1, 2], [3, 1]])
shift = cg.array([10, 20])
shifted = points + shift
print(f"shapes {points.shape} + {shift.shape} give {cg.data(shifted).tolist()}")

total = cg.sum(shifted)
total.backward()
print(f"each entry of the shift was used 3 times, so its gradient is {cg.grads(shift)}")

moves = {"turn": turn, "shear": shear, "turn, then shear": turn_then_shear}
for axes, (name, matrix) in zip(panels(3), moves.items()):
    viz.plot_transformation(matrix, axes).set_title(name)
save(axes, "02-matrices.png")
