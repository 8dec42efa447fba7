"""The computation graph in words.

steps           the backward pass, one rule at a time, and `cg.explain`
entries         the forward pass of an array, entry by entry
typeset         the same in MathML, for notebooks
wording         a node's name, formula and numbers
naming          finds what the user's variables call each Value
structure       recognises neurons by their arithmetic
views           copies of a graph that are easier to read
foreign_nodes   reads one node of someone else's engine, and recognises its op
foreign_graphs  copies their graph into ours, and compares their gradients with the right ones
debugging       `which()`, for a debugger's prompt
"""
