"""Saves a model as JSON and reads it back. The models themselves know nothing of the format.

    files     `save` and `load`: the file as a whole, and the errors that the user sees
    entries   a model as a tree of JSON objects, and a new model from such a tree if it holds no code of the user's
    filling   otherwise puts the saved numbers into a model that the user has built again
    probes    a few rows and their outputs, which show whether that model computes the same

A new built-in module needs three things in entries.py: a place in `_MODELS`, a case in `Writer.fields`, and one in
`Reader._model`. If it holds numbers that are not parameters, list it in `WITH_OWN_NUMBERS` too.
"""
