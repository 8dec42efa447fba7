"""Diagrams.

drawing              `draw` and `frames`
folding              folds a graph into `units`, also by `rows` and by `names`, until `legibility` is content
painter              decides what each box and arrow of a `picture` says
dot, network         a picture, or a model, in Graphviz's language
render               runs Graphviz
"""
