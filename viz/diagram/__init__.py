"""Diagrams of computation graphs and of networks, drawn by Graphviz.

`viz.draw` and `viz.frames` are in drawing.py. A computation graph goes through four stages:

1. Fold     folding.py     The nodes are gathered into groups, one for each box. neurons.py, rows.py and names.py
                           each hold a way to do that. levels.py tries them until legibility.py accepts one.
                           spelling_out.py adds weights to neurons, formulas.py writes what a box of several ops
                           computes, and loops.py finds what a variable held in the earlier turns of a loop.
2. Label    labelling.py   Each box and arrow gets its text. The result is a `Picture`, defined in picture.py.
3. Style    dot.py         The picture gets colours, fonts and line widths, and is written in Graphviz's language.
4. Render   render.py      Graphviz lays it out, as SVG, PNG or PDF.

A model has no graph until it runs, so network.py takes the place of the first three stages for it.

To add an option:

1. Give `Options` in options.py a field. `frames` then takes it.
2. Give `draw` the same keyword, a line in its docstring, and a line that passes it to `Options`.
3. Read it in the stage whose work it changes. `FoldedGraph`, `Labeller` and `to_dot` have the `options`, and so has
   `network_dot`, if it applies to models too.

Sizes in picture.py and legibility.py are estimates for the fonts that dot.py sets, so a change of font affects them.
"""
