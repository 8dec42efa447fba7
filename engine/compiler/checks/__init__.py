"""Makes sure that a compiled function means what the eager one does, now and at every later call.

reads       what a piece of Python code reads, from its bytecode
outside     everything outside a function that it can therefore reach
watch       notices when any of that changes, and can put it back; `reporting` makes that cheap for models
rehearsal   runs the function eagerly on a few rows, and compares
draws       finds random draws
"""
