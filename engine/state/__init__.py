"""The state of a user's program: everything that a function can reach, so that a change can be noticed or undone.

reachable          `State` walks from a function to all that it can reach. To follow a new kind of object, go here.
code               lists the names that a function's code mentions
authors            tells the user's code from a library's and from ours
places             remember what a list, a dict or an array held, and put it back
value_attributes   finds the attributes that users have put on Values
fingerprint        tells within a microsecond or two whether anything has changed
reporting          lets our own Modules report their changes, so that their many weights need no looking through
stand_ins          lets the compiler take the calls of functions such as `max`, unseen by a `State`
sharing            tells a function's own changes from those of other threads
snapshots          keeps the numbers of many Values as one array
"""

from .reachable import Changes, State
from .sharing import NamedState, has_other_threads

__all__ = ["Changes", "NamedState", "State", "has_other_threads"]
