"""`cleargrad step`: runs a script, and replays it on the step-through page, with its source and variables beside it.

While the script runs, as little as possible is noted, since any turn of its loop may prove to be the last:

running.py       runs a file as `python script.py` would
recorder.py      follows it from line to line, and fills the log
statements.py    what each statement of the source may read and write, and so what is worth noting after it
variables.py     a copy of a variable as it is now, which runs none of the script's code
log.py           the entries, and how the middle of a long run is dropped

Afterwards the entries that are left become the page:

graphs.py        each graph as it was at the time, told as one of page/'s stories
mistakes.py      the classic mistakes, and their lines
steps.py         the steps: one for each operation, rule, zeroing and update, and for each other line
page.py          puts it all into one HTML file

main.js          adds the panes to the step-through page. replay.js lists the fields of the data.
timeline.js      what is known at each step, and where the next line and the next turn begin
source.js        the source pane. curve.js draws the loss curve.
"""

from .page import page_of
from .recorder import Recorder
from .running import run_script

__all__ = ["Recorder", "page_of", "run_script"]
