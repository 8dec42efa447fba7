"""The graph in words.

steps        the backward pass, one rule at a time; `typeset` writes that for notebooks
wording      names, formulas and numbers; `naming` finds the user's variables
structure    recognises neurons by their arithmetic
views        copies of a graph that read better
faults       finds the op to blame for inf or NaN
debugging    `which()`, for a debugger's prompt
"""
