"""`cg.check_engine`: finds the mistakes in someone's own autograd engine, from the outside.

forms        the ways to write each op, such as `a - b` and `3 - a`
trials       runs one small expression on their engine and on ours, whatever theirs does
diagnosis    chooses the expressions so that each mistake is found once
report       the faults, in words and with hints
"""

from .diagnosis import check_engine
from .report import EngineReport, Fault

__all__ = ["EngineReport", "Fault", "check_engine"]
