"""`cleargrad sheet`: a page of exercises to print, and its worked key as a second page.

forms.py       the exercises of each level, with their numbers left open
dice.py        random choices that depend on the seed alone
exercises.py   deals the forms, and finds numbers that make each a good exercise
working.py     a derivative's lines, as the key shows them
pages.py       writes the sheet and the key in HTML, with sheet.css
files.py       saves both pages, or neither

A new kind of exercise needs only a line in forms.py. That changes which sheet a seed gives.
"""
