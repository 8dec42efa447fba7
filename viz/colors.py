"""The colours. They come from Okabe and Ito's palette, which colour-blind readers can tell apart."""

BLUE, ORANGE, GREEN, PINK, SKY, VERMILION = "#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00"
SERIES = [BLUE, ORANGE, GREEN, PINK, SKY, VERMILION, "#000000", "#f0e442"]

INK, MUTED, FAINT = "#222222", "#666666", "#a0a0a0"
GRADIENT = "#b34700"  # vermilion, darkened to be read as small text
FILLS = {"parameter": "#d9ecf8", "input": "#e6e6e6", "op": "#ffffff", "folded": "#e3f4ee", "current": "#f8f0a0"}


def tint(color: str, strength: float) -> str:
    """From white at 0 to the colour at 1."""
    return "#" + bytes(round(255 + strength * (channel - 255)) for channel in bytes.fromhex(color[1:])).hex()


def of_share(share: float) -> str:
    """A cell's colour, from orange at −1 through white to blue at 1. Dark text reads on all of them."""
    return tint(VERMILION if share < 0 else BLUE, 0.62 * abs(share))


def of_weight(weight: float, largest: float) -> tuple[str, float]:
    """An edge's colour for the weight's sign, and its width for the weight's size."""
    share = abs(weight) / largest if 0 < largest < float("inf") and weight == weight else 0.0
    opacity = round(255 * (0.3 + 0.7 * share))
    return f"{VERMILION if weight < 0 else BLUE}{opacity:02x}", round(0.5 + 3.5 * share, 2)
