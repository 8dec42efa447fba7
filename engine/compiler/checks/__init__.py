"""Finds what a recording cannot show, so that compiled code is refused where it would be wrong.

side_effects   whether the function keeps anything from one row for the next, or draws random numbers of its own
agreement      whether it does the same on plain numbers as it did on symbols
"""
