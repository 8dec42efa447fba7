"""The step-through page. Python works out every number, sentence and position, and the scripts only show them.

All that Python works out for one graph is called its story. It is plain data, and story.js lists its fields.

page.py          `viz.explore`, which puts a story and the scripts into one HTML file by way of bundling.py
story.py         the story's nodes, and its steps: one for each rule of the backward pass
paths.py         for each node, the paths by which its gradient arrives, or why that is 0
questions.py     for each step, what practice asks, and which answers are right
views.py         the story's views: the whole graph, and the inside of each folded box. They are diagram/'s pictures.
layout.py        for one view, the size and position of each box, and the route of each arrow

main.js          starts the page, and keeps its place in the browser's history by way of history.js
stepthrough.js   the buttons and keys, and what they do. A new control goes here.
timeline.js      what is known at each time
scene.js         draws a view. docking.js adds copies of the operands that are out of sight.
panels.js        the text below the graph
practice.js      asks a question. answers.js reads what the student types.
dom.js, camera.js, overview.js and theme.css are shared with the playground.
"""
