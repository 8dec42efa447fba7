"""Every op that is not in rules.py, by family. A family's file has each op's rule, its `Op` and its `cg.` function.

To add an op, such as `asin`:

1. Unless other ops can compute it, add a row `ASIN` to the table in core/primitives.py.
2. In its family's file, write `asin_rule`, the op `ASIN` and the function `asin`. The op's name is the function's in
   capitals, and registry.py finds all three by themselves.
3. So that editors know it, import it in api/__init__.py, and list the method in core/node.py.

exponentials, trigonometry, activations, special, rounding    functions that work number by number
normal_distribution   its density and its distribution function, for gelu and erf
choices               abs, max, min, clip, where and pick
sums                  sum, mean, dot and norm
logits                logsumexp, softmax and the cross-entropies
loops                 `cg.scan`
branching             `cg.branching`, and the other hints for compiling an `if`
random                random numbers that can be compiled
custom                `cg.op`, for an op of the user's own
by_hand               ops of the user's that are written as in micrograd or microgpt

These turn ops into what users call:

broadcasting          makes an op a function of Values, plain numbers and arrays
registry              every op, rule and function, gathered from the families
methods               gives them to `Value` as methods

These are for arrays:

nested                reads numbers and Values out of lists, arrays and pandas columns
structures            takes the numbers out of tuples, lists and dicts, and puts others back
array                 `cg.Array`, which hands NumPy's functions over to ours
vectors               `cg.array`, and the geometry of vectors
numpy_names           which of our functions each of NumPy's means
numpy_recipes         those of NumPy's that take several ops, such as `np.std`
linear_algebra        solve, inv, det and cholesky
"""
