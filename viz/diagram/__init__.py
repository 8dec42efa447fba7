"""Diagrams.

drawing              `draw` and `frames`
folding, rows        fold a graph into `units`, until `legibility` is content
picture              what each box and arrow says
dot, network         a picture, or a model, in Graphviz's language
render               runs Graphviz
"""
