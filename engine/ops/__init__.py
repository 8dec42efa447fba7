"""Every op beyond the lesson's, by family. A family's file has each op's rule and its `cg.` function.

exponentials, trigonometry, activations, special, rounding    functions that work number by number
choices      abs, max, min, clip, where, pick
sums         sum, mean, dot, norm
scores       logsumexp, softmax
vectors      arrays of Values, and their geometry
numpy_names  what NumPy's functions mean on Values
linear_algebra    solve, inv, det and cholesky
custom       an op of the user's own
rows         calling a function on one row of a table

op, node     what an op and a node are
spreading    how an op becomes a function of Values, plain numbers and arrays
table        every op, rule and function, gathered from the families
methods      gives them to `Value`, along with comparing, printing and `copying`
"""
