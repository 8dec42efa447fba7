"""Users' data on its way into a model.

tables       lists, arrays and DataFrames as arrays of floats, or an error that names the cell at fault
weighting    `sample_weight`: how much each row counts
rows         calls a function on one row of such an array, on the eager engine
dependence   refuses to turn a Value into a float if that would cut a derivative short
"""
