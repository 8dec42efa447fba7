"""The state of a user's program: everything that a function can reach, so that a change can be noticed or undone.

reachable     `State`, which finds it all
places        remember what a list, a dict or an array held, and put it back
fingerprint   tells within a microsecond or two whether anything has changed
reporting     our own Modules report their changes, so that their many weights need not be looked through
sharing       what a function may have changed, when other threads are changing things too
authors       whose code a thing is: the user's, a library's or ours
"""

from .reachable import Changes, State
from .sharing import NamedState, has_company

__all__ = ["Changes", "NamedState", "State", "has_company"]
