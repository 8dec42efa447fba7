"""The five rules. Each slope is found three ways: by hand, by the engine, and by nudging x a little."""

from pictures import out

import cleargrad as cg
from cleargrad import Value, viz

AT = 2.0
NUDGE = 1e-6

# The rule, a function that needs it, and that function's slope as you would work it out on paper.
EXAMPLES = [
    ("sum", "x² + sin x", lambda x: x**2 + cg.sin(x), lambda x: 2 * x + cg.cos(x)),
    ("product", "x sin x", lambda x: x * cg.sin(x), lambda x: 1 * cg.sin(x) + x * cg.cos(x)),
    ("quotient", "sin x / x", lambda x: cg.sin(x) / x, lambda x: (cg.cos(x) * x - cg.sin(x) * 1) / x**2),
    ("power", "x³", lambda x: x**3, lambda x: 3 * x**2),
    ("chain", "sin(x²)", lambda x: cg.sin(x**2), lambda x: cg.cos(x**2) * 2 * x),
]

print(f"{'rule':9} {'at x = 2':11} {'by hand':>10} {'engine':>10} {'nudging':>10}")
slopes = {}
for rule, formula, f, slope_on_paper in EXAMPLES:
    by_hand = slope_on_paper(AT)

    x = Value(AT)
    y = f(x)
    y.backward()
    by_engine = x.grad

    rise = f(AT + NUDGE) - f(AT - NUDGE)
    by_nudging = rise / (2 * NUDGE)

    slopes[rule] = by_hand, by_engine, by_nudging
    print(f"{rule:9} {formula:11} {by_hand:10.6f} {by_engine:10.6f} {by_nudging:10.6f}")

print("\nThe chain rule multiplies the slopes along the way:\n")
print(cg.explain(y))
viz.draw(y, out("03-chain-rule.png"))

# gradcheck does the nudging for you, and knows a kink when it meets one.
print("\nrelu at 0:", cg.gradcheck(cg.relu, 0.0))
