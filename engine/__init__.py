"""The engine. To learn how it works, read value.py, rules.py and backward.py, in that order."""

from .backward import chain_rule
from .rules import difference_rule, power_rule, product_rule, quotient_rule, sum_rule
from .value import Value

__all__ = ["Value", "chain_rule", "difference_rule", "power_rule", "product_rule", "quotient_rule", "sum_rule"]
