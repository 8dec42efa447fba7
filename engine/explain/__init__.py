"""The graph in words, and words as a graph.

steps        the backward pass, one rule at a time; `typeset` writes that for notebooks
wording      names, formulas and numbers; `naming` finds the user's variables
structure    recognises neurons by their arithmetic
views        copies of a graph that read better
faults       finds the op to blame for inf or NaN
debugging    `which()`, for a debugger's prompt
formula      reads a formula as people type it, and `handwriting` one whose variables have no numbers
textbook     sec, asinh and the like, for those two
"""
