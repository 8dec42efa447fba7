"""
Why the order matters
=====================

A value may hand its gradient back only once that gradient is complete. So it has to wait for every operation that
used it. Here the backward pass is taken one step at a time, in a wrong order and then in a right one.
"""

from cleargrad import Value, viz

# %%
# A graph with a short cut
# ------------------------
# `h` reaches L both directly and through `g`. Multiplied out, L is x⁴ + x², so at x = 3 its derivative must be
# 4 × 27 + 2 × 3 = 114.

x = Value(3.0)
h = x**2
g = h + 1
L = h * g

# %%
# A wrong order
# -------------
# `_backward()` applies the chain rule to one operation. If `h` goes straight after L, it hands on the 10 that it has so
# far. The 9 from `g` arrives too late, and `x` never hears of it.

L.grad = 1.0
L._backward()
h._backward()
g._backward()
wrong = x.grad
print(f"in a wrong order: ∂L/∂h = {h.grad:g}, but ∂L/∂x = {wrong:g}")

# %%
# A right order
# -------------
# Clear the gradients, and let `g` go first. Now `h` has all of its 19 before it hands anything on.

x.grad = h.grad = g.grad = 0.0
L._backward()
g._backward()
h._backward()
right = x.grad
print(f"in a right order: ∂L/∂h = {h.grad:g}, and ∂L/∂x = {right:g}")

# %%
# The engine's order
# ------------------
# An order in which each value comes after its operands is called topological. The order in which the values were made
# is always one, since nothing can be used before it exists. So the engine goes from the newest value to the oldest.

x.grad = 0.0
for step in L.backward_steps():
    print(step)

viz.draw(L, "08-order.svg", title="h has to wait for g")

# %%
# Exercises
# ---------
# 1. Predict ∂L/∂x for the order g, L, h. Then try it.
# 2. Write a graph for which two different orders are both right.
# 3. Set `x.grad` to 0, and then call `L.backward()` twice. What do you get, and what must a loop therefore do?
