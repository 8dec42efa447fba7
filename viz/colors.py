"""The colours of every diagram, page and plot. Okabe and Ito chose the palette so that colour-blind readers can use it.

The pages get each colour that is named here as a CSS variable, such as `--blue` or `--input-fill`.
"""

import math

BLUE, ORANGE, GREEN, PINK, SKY, VERMILION = "#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00"
SERIES = [BLUE, ORANGE, GREEN, PINK, SKY, VERMILION, "#000000", "#f0e442"]

INK, MUTED, FAINT = "#222222", "#666666", "#a0a0a0"
GRADIENT = "#b34700"  # vermilion, darkened to be read as small text
WRONG = "#c00020"  # a mistake in a learner's own backward pass
FILLS = {"parameter": "#d9ecf8", "input": "#e6e6e6", "op": "#ffffff", "folded": "#e3f4ee", "current": "#f8f0a0"}


def tint(color: str, strength: float) -> str:
    """A mix of white and `color`: all white at a strength of 0, and all colour at 1."""
    channels = bytes.fromhex(color[1:])
    return "#" + bytes(round(255 + strength * (channel - 255)) for channel in channels).hex()


def of_shade(shade: float) -> str:
    """The colour of a heat map's cell, from orange at −1 through white to blue at 1. Dark text reads on all of them."""
    return tint(VERMILION if shade < 0 else BLUE, 0.62 * abs(shade))


def of_weight(weight: float, largest: float) -> tuple[str, float]:
    """The colour and the width of a weight's line. The colour shows its sign, and opacity and width show its size."""
    size = abs(weight) / largest if 0 < largest < math.inf and not math.isnan(weight) else 0.0
    opacity = round(255 * (0.3 + 0.7 * size))
    return f"{VERMILION if weight < 0 else BLUE}{opacity:02x}", round(0.5 + 3.5 * size, 2)
