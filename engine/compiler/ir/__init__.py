"""The compiler's form of a computation.

program    what a program is
verify     what makes one sound
interpreter  works one out on floats
passes     drop dead code, and turn chains of products into dots
matrices   groups those dots into matrix products
"""
