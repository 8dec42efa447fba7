"""The five rules. Each slope is found three ways: on paper, by the engine, and by nudging x a little."""

from pictures import out

import cleargrad as cg
from cleargrad import Value, viz

AT = 2.0
NUDGE = 1e-6

# Each rule, and a function that needs it.
EXAMPLES = {
    "sum": lambda x: x**2 + cg.sin(x),
    "product": lambda x: x * cg.sin(x),
    "quotient": lambda x: cg.sin(x) / x,
    "power": lambda x: x**3,
    "chain": lambda x: cg.sin(x**2),
}

slopes = {}
for rule, f in EXAMPLES.items():
    derivation = cg.derive(f)
    (variable,) = derivation.result.free_symbols
    by_hand = float(derivation.result.subs(variable, AT))

    x = Value(AT)
    y = f(x)
    y.backward()
    by_engine = x.grad

    rise = f(AT + NUDGE) - f(AT - NUDGE)
    by_nudging = rise / (2 * NUDGE)

    slopes[rule] = by_hand, by_engine, by_nudging
    print(derivation)
    print(f"at x = 2: on paper {by_hand:.6f}, by the engine {by_engine:.6f}, by nudging {by_nudging:.6f}\n")

# Try the last one yourself. Any equivalent answer is right, and a wrong one gets a hint.
for answer in "cos(x^2)", "2x cos x²":
    print(f"is it {answer}? {derivation.check(answer)}")

print("\nThe chain rule multiplies the slopes along the way:\n")
print(cg.explain(y))
viz.draw(y, out("03-chain-rule.png"))
viz.draw(y, out("03-worksheet.png"), title="Fill in the blanks", hide=["slopes", "gradients"])
viz.explore(y, out("03-practice.html"), practice=True)

# gradcheck does the nudging for you, and knows a kink when it meets one.
print("\nrelu at 0:", cg.gradcheck(cg.relu, 0.0))
