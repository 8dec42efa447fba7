"""The step-through page. Python works out every number, sentence and layout, and the scripts only choose what to show.

page             `explore`
story            the two passes as data; `paths` adds how each gradient arrives, and `views` and `plans` the layouts
bundling         joins scripts and styles into one file
stepthrough.js   the page itself, made of `timeline`, `scene`, `docking`, `panels` and `practice`
dom.js, camera.js, overview.js, theme.css    shared with the playground
"""
