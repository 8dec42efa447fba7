"""The exercises of each level, with their numbers left open. A sheet uses no form twice.

Forms are grouped by topic, and a sheet takes one from each topic in turn. In any form, `±` becomes + or −.

In a derivative, {a}, {b} and {c} become different numbers from 2 to 5, and {n} an exponent from 3 to 5. A formula with
two variables is differentiated with respect to each.

A graph has one op to a line. Every name that no line defines is a leaf, and gets a number.
"""

from typing import NamedTuple

Topics = list[list[str]]


class Level(NamedTuple):
    """The forms of one level. `summary` stands under its heading on the sheet."""

    summary: str
    derivatives: Topics
    graphs: Topics


_FIRST = Level(
    summary="Sums, powers and simple products, and graphs in which each value is used once.",
    derivatives=[
        [  # polynomials
            "{a}x^{n} ± {b}x^2 ± {c}",
            "x^{n} ± {a}x^2 ± {b}x ± {c}",
            "{a}x^2 ± {b}x ± {c}",
            "{a} ± {b}x ± {c}x^{n}",
        ],
        [  # other powers, and the standard functions
            "{a}x^2 ± {b}/x",
            "{a} sqrt(x) ± {b}x",
            "{a}/x^2 ± x^{n}",
            "{a}e^x ± {b} sin(x) ± x^{n}",
        ],
        [  # the product rule
            "(x ± {a})({b}x ± {c})",
            "x^{n} sin(x)",
            "x^{n} e^x",
            "(x^2 ± {a})(x ± {b})",
        ],
        [  # partial derivatives
            "{a}x^2 ± {b}x y",
            "{a}x^2 y^{n}",
            "x^{n} ± {a}x y ± y^2",
            "{a}x y^2 ± {b}x ± {c}y",
        ],
    ],
    graphs=[
        [  # two ops
            "p = a × b; L = p × c",
            "s = a - b; L = s × c",
            "p = a × b; L = p^2",
        ],
        [  # three ops
            "s = a + b; t = c - k; L = s × t",
            "p = a × b; s = p ± c; L = s × k",
            "p = a × b; q = c × k; L = p - q",
        ],
    ],
)

_SECOND = Level(
    summary="The product, quotient and chain rules, and graphs with a value that is used twice or with a relu.",
    derivatives=[
        [  # the product rule
            "({a}x^2 ± {b}) e^x",
            "{a}x^{n} ln(x)",
            "(x^2 ± {a}x) cos(x)",
            "({a}x ± {b}) sin(x)",
        ],
        [  # the quotient rule
            "({a}x ± {b})/(x ± {c})",
            "({a}x)/(x^2 + {b})",
            "(x^2)/({a}x ± {b})",
            "(e^x)/(x ± {a})",
        ],
        [  # the chain rule
            "({a}x^2 ± {b})^{n}",
            "sqrt(x^2 + {a})",
            "ln({a}x^2 + {b})",
            "{a} cos(x^{n} ± {b})",
        ],
        [  # partial derivatives
            "({a}x ± {b}y)^{n}",
            "x^2 sin({a}y)",
            "e^({a}x y)",
            "ln(x^2 + {a}y^2)",
        ],
    ],
    graphs=[
        [  # a value that is used twice
            "p = a × b; s = a ± c; L = p × s",
            "s = a ± b; p = s × c; L = p × s",
            "q = a^2; p = a × b; s = q ± p; L = s × c",
        ],
        [  # a relu
            "p = a × b; s = p ± c; h = relu(s); L = h × k",
            "z = a - b; h = relu(z); s = h + c; L = s × a",
            "p = a × b; q = a × c; h = relu(p); s = h ± q; L = s × k",
        ],
    ],
)

_THIRD = Level(
    summary="Several rules at once, and neurons with their loss.",
    derivatives=[
        [  # a product with a chain in it
            "x^{n} e^(-{a}x)",
            "e^({a}x) sin({b}x)",
            "x ({a}x ± {b})^{n}",
            "x sqrt(x^2 + {a})",
        ],
        [  # a quotient with a chain in it
            "(e^({a}x))/(x ± {b})",
            "x/({a}x ± {b})^2",
            "sin({a}x)/x^2",
            "(e^({a}x))/(e^({a}x) + {b})",
        ],
        [  # a chain of three
            "ln(1 + e^({a}x))",
            "(sin({a}x))^{n}",
            "sqrt({a} + cos({b}x))",
            "{a}e^(-(x ± {b})^2)",
        ],
        [  # partial derivatives
            "({a}w + b - {b})^2 + {c}w^2",
            "x e^({a}x y)",
            "({a}x y)/(x + y)",
            "ln(1 + e^({a}w + b))",
        ],
    ],
    graphs=[
        [  # a neuron with its squared error
            "p = w × x; z = p + b; h = relu(z); r = h - y; L = r^2",
            "p = w1 × x1; q = w2 × x2; z = p + q; h = relu(z); r = h - y; L = r^2",
            "p = w1 × x; h = relu(p); z = w2 × h; r = z - y; L = r^2",
        ],
        [  # the same with a value that is used twice: a penalty on the weight, a skip connection, a shared input
            "p = w × x; r = p - y; m = r^2; q = w^2; L = m + q",
            "p = w × x; h = relu(p); s = h + x; r = s - y; L = r^2",
            "p = w1 × x; q = w2 × x; h = relu(p); s = h + q; r = s - y; L = r^2",
        ],
    ],
)

LEVELS = {1: _FIRST, 2: _SECOND, 3: _THIRD}
