"""The static site: this very package, running in a browser through Pyodide.

build                      `make site`; precompile.js compiles Python for it
bridge                     answers the pages, inside the worker; `scratchpad` runs a student's code
worker.js, python.js       the worker, and the pages' end of it
playground.js, derivatives.js, scratchpad.js    the pages, in the frame of site.js; editor.js is CodeMirror
"""
