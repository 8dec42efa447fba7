"""The static site. It runs this very package in the browser, through Pyodide, so it needs no server of its own.

A page sends a request through python.js to worker.js, where Python runs, and bridge.py answers it.

build.py         builds the site, for `make site`. precompile.js turns Python into bytecode for it.
site.js          the navigation around each page
playground.js    the first page, which is viz/playground
derivatives.js   the second page. working.js shows the lines of a derivation, and exercise.js checks an answer.
scratchpad.js    the third page, with editor.js, drafts.js and examples.js. scratchpad.py runs the student's code.

A new page needs its script, a line in the PAGES of build.py and of site.js, and a service in bridge.py.
"""
