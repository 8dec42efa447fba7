"""The array back end: a program printed as Array API source, for NumPy, JAX or PyTorch.

groups     which single numbers form one array
names      what to call each array
gather     the expression that fetches some numbers from those arrays
printer    a statement for each array, built as a syntax tree with `code`
tidy       fewer statements
runtime    runs the text with NumPy, where there is no llvmlite; `haste` makes it quicker first
"""
