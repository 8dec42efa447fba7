"""Explanations for notebooks, in MathML, which browsers draw without loading anything.

A notebook that is not trusted strips the tags and keeps the text. So that it still reads well, the text has spaces of
its own, and each fraction has an invisible slash.
"""

from collections.abc import Sequence
from html import escape

MOST_LINES = 60  # a notebook is no place for more; print() has them all


def step(
    rule: str, computation: str, result: str, node: str, updates: Sequence[tuple[str, str, str]], count: int
) -> str:
    """One step. Each update is an operand's name, the local derivative's formula and the arithmetic."""
    lines = [
        _math(_derivative(result, operand), _text("+="), _derivative(result, node), _text(f"× {formula} {numbers}"))
        for operand, formula, numbers in updates
    ]
    return f"<div><b>{escape(rule)}</b>: {_math(_text(computation))}{_block(lines, count)}</div>"


def explanation(
    result: str,
    forward: Sequence[str],
    steps: Sequence[str],
    step_count: int,
    note: str,
    gradients: Sequence[tuple[str, str]],
    verdict: str,
) -> str:
    """A whole pass, around steps that are typeset already."""
    computations = [_math(_text(line)) for line in forward[:MOST_LINES]]
    answers = [_math(_derivative(result, name), _text(f"= {number}")) for name, number in gradients[:MOST_LINES]]
    start = _math(_derivative(result, result), _text("= 1"))
    ending = f"<p><b>{escape(verdict)}</b></p>" if verdict else ""
    return (
        f'<div class="tex2jax_ignore mathjax_ignore"><h4>Forward</h4>{_block(computations, len(forward))}'
        f"<h4>Backward, from {start}</h4>{_block(steps, step_count)}<p>{escape(note)}</p>"
        f"<h4>Gradients</h4>{_block(answers, len(gradients))}{ending}</div>"
    )


def worked_array(lines: Sequence[str], table: str, note: str) -> str:
    """The forward pass of an array, and the table of its numbers."""
    computations = [_math(_text(line)) for line in lines[:MOST_LINES]]
    return (
        f'<div class="tex2jax_ignore mathjax_ignore"><h4>Forward</h4>{_block(computations, len(lines))}'
        f"<h4>Result</h4><pre>{escape(table)}</pre><p>{escape(note)}</p></div>"
    )


def _block(lines: Sequence[str], count: int) -> str:
    if count > len(lines):
        lines = [*lines, f"… and {count - len(lines):,} more, which print() shows"]
    return "".join(f'<div style="margin:0.4em 0 0.4em 1.5em">{line}</div>' for line in lines)


def _math(*parts: str) -> str:
    spaced = _text("\N{NO-BREAK SPACE}").join(parts)
    return f'<math displaystyle="true">{spaced}</math>'


def _derivative(top: str, bottom: str) -> str:
    slash = f'<mpadded width="0"><mphantom>{_text("/")}</mphantom></mpadded>'
    return f"<mfrac><mrow>{_text('∂' + top)}{slash}</mrow>{_text('∂' + bottom)}</mfrac>"


def _text(text: str) -> str:
    return f"<mtext>{escape(text)}</mtext>"
