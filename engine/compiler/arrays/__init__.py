"""The array back end: a program printed as Array API source, for NumPy, JAX or PyTorch.

groups     which single numbers form one array
names      what to call each array
printer    a statement for each array
tidy       fewer statements, fewer brackets
runtime    runs the text with NumPy, where there is no llvmlite
"""
