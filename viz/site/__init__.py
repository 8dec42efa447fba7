"""The static site. It runs this very package in the browser, through Pyodide, so it needs no server of its own.

A page sends a request through python.js to worker.js, where Python runs, and bridge.py answers it.

build.py         builds the site, for `make site`. precompile.js turns Python into bytecode for it.
site.js          the navigation around each page
playground.js    the first page, which is viz/playground
derivatives.js   the second page. working.js shows the lines of a derivation, and exercise.js checks an answer.
scratchpad.js    the third page, with editor.js, drafts.js and examples.js. scratchpad.py runs the student's code,
                 and stand_ins.py takes the place of what a browser cannot do, such as matplotlib.

The course and the manual are built by Sphinx, from docs/sphinx/conf.py.

A new page needs its script, a line in the PAGES of build.py, of site.js and of conf.py, and a service in bridge.py.
"""
