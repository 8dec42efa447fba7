"""Finds what a recording cannot show.

side_effects   whether the function keeps anything from one row for the next
rehearsal      whether it does the same on plain numbers as it did on symbols
"""
