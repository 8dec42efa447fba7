"""
The five rules
==============

Nobody shrinks h afresh for each new function. Five rules build the derivative of a formula from those of its parts.
Each is worked here on paper, and then at x = 2 by the engine, which knows the very same rules.
"""

import matplotlib.pyplot as plt

import cleargrad as cg
from cleargrad import Value, viz

# %%
# The power rule
# --------------
# Bring the exponent down in front, and lower it by one.

print(cg.derive("x^3"))
x = Value(2.0)
power = x**3
power.backward()
print(f"at x = 2, that is 3 × 4 = {x.grad:g}")

# %%
# The sum rule
# ------------
# If two things grow, their sum grows by the sum of the two changes.

print(cg.derive("x^3 + 5x"))
x = Value(2.0)
total = x**3 + 5 * x
total.backward()
print(f"at x = 2, that is 12 + 5 = {x.grad:g}")

# %%
# The product rule
# ----------------
# A product is the area of a rectangle. When both sides grow, the area gains two strips: each side's change, times the
# other side. The corner is a small change times a small change, and so vanishes as h shrinks.

print(cg.derive("x^2 (3x + 1)"))
x = Value(2.0)
f = x**2
g = 3 * x + 1
product = f * g
product.backward()
print(f"at x = 2, that is 4 × 7 + 4 × 3 = {x.grad:g}")

figure, axes = plt.subplots(figsize=(6, 4), layout="constrained")
pieces = [(0, 0, 7, 4, "lightgray", "f × g"), (0, 4, 7, 0.8, "skyblue", "(change in f) × g")]
pieces += [(7, 0, 0.6, 4, "orange", "f × (change in g)"), (7, 4, 0.6, 0.8, "white", "")]
for left, bottom, width, height, color, text in pieces:
    axes.bar(left, height, width, bottom, align="edge", color=color, edgecolor="black")
    turn = 90 if height > width else 0
    axes.text(left + width / 2, bottom + height / 2, text, size=13, rotation=turn, ha="center", va="center")
axes.set(xticks=[0, 7], yticks=[0, 4], xlabel="g", ylabel="f", xlim=(0, 7.6), ylim=(0, 4.8), aspect="equal")
axes.set_title("The product rule: (f g)′ = f′ g + f g′")
figure.savefig("05-product-rule.png", dpi=200)

# %%
# The quotient rule
# -----------------
# A growing top raises the quotient, and a growing bottom lowers it. That is where the minus sign comes from.

print(cg.derive("x^2 / (x + 2)"))
x = Value(2.0)
quotient = x**2 / (x + 2)
quotient.backward()
print(f"at x = 2, that is (4 × 4 − 4 × 1) / 4² = {x.grad:g}")

# %%
# The chain rule
# --------------
# If `v` grows 3 times as fast as `x`, and `y` grows 10 times as fast as `v`, then `y` grows 30 times as fast as `x`.
# Along a chain, derivatives multiply. All of backpropagation is this rule.
#
# In the picture, read ∂y/∂x as the derivative of y with respect to x. Each arrow has the derivative of one link, which
# is called local. Each box has that of the final result, which is called the box's gradient.

derivation = cg.derive("(3x - 1)^2")
print(derivation)
x = Value(2.0)
u = 3 * x
v = u - 1
y = v**2
y.backward()
print(f"at x = 2, that is 10 × 1 × 3 = {x.grad:g}")

viz.draw(y, "05-chain-rule.svg", title="The chain rule multiplies along the way")

# %%
# A few functions to know
# -----------------------
# The rules need some derivatives to start from. The exponential eˣ is its own derivative, which makes e special.
# Its inverse is the natural logarithm, written ln or log.

for formula in ["e^x", "ln(x)", "sin(x)", "cos(x)"]:
    print(f"the derivative of {formula} is {cg.derive(formula).result}")

# %%
# Checking your own answer
# ------------------------
# Any form of the right answer is accepted, and a wrong one gets a hint.

print(derivation.check("2(3x - 1)"))
print(derivation.check("18x - 6"))

# %%
# Exercises
# ---------
# 1. Multiply out x²(3x + 1), and differentiate it without the product rule. Do you get 40 at x = 2?
# 2. Differentiate (x² + 1)³ on paper, and test your answer with `cg.derive("(x^2 + 1)^3").check(...)`.
# 3. Write f / g as f times g⁻¹, and get the quotient rule from the other rules.
