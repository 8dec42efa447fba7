"""
Backpropagation
===============

Break a formula into single operations. Then the chain rule gives every partial derivative in one walk, from the
result back to the inputs. This is a good lesson to step through.
"""

import cleargrad as cg
from cleargrad import Value, viz

# %%
# The forward pass
# ----------------
# This is L = (ab + 11)² × a, one operation at a time. Note that `a` is used twice.

a = Value(2.0)
b = Value(-3.0)

c = a * b
d = c + 11
e = d**2
L = e * a

# %%
# The backward pass, by hand
# --------------------------
# Start at the end, where ∂L/∂L = 1. Each operation knows only its own local derivatives. It multiplies them by the
# gradient of its result, and hands that back to its operands.

e_grad = 1 * a.data  # L = e × a, so the local derivative for e is a,
a_grad = 1 * e.data  # and for a it is e.
d_grad = e_grad * 2 * d.data  # e = d², so the local derivative is 2d.
c_grad = d_grad * 1  # d = c + 11, and a sum hands the gradient on as it is.
b_grad = c_grad * a.data  # c = a × b, so the local derivative for b is a,
a_grad += c_grad * b.data  # and for a it is b. This is a's second use, so it adds to the first.

print(f"by hand:     ∂L/∂a = {a_grad:g}, ∂L/∂b = {b_grad:g}")

# %%
# The backward pass, by the engine
# --------------------------------
# `backward` does just that. A larger `a` raises L directly, at a rate of 25, but lowers it through `c`, at a rate of
# 60. A value that is used twice gets the sum of both paths, which is why the engine writes `+=` and not `=`.

L.backward()
print(f"by backward: ∂L/∂a = {a.grad:g}, ∂L/∂b = {b.grad:g}\n")
print(cg.explain(L))

viz.draw(L, "07-graph.svg", title="a is used twice, so its gradient is 25 − 60")

# %%
# For a lecture, here is each step on a page of its own.

viz.frames(L, "07-steps.pdf")

# %%
# On this page you can step forward and back, and press Practise to be asked for each gradient.

viz.explore(L, "07-steps.html")

# %%
# Exercises
# ---------
# 1. Change `a` to 2.001. Predict the new L from `a.grad`, and then run it.
# 2. Set `b` to −5.5, so that `d` is 0. Which gradients become 0, and why?
# 3. Draw the graph of y = x × x at x = 3 on paper, and do its backward pass. What would you get with `=` for `+=`?
