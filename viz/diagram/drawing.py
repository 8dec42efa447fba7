"""`viz.draw` and `viz.frames`, and the `Diagram` that they return. The folder's __init__.py lists the stages."""

from collections.abc import Iterable
from itertools import islice
from os import PathLike
from pathlib import Path
from typing import Any

from ...engine.core.pickling import stored
from ...engine.explain.foreign_graphs import Adoption
from ...engine.explain.steps import Step, backward_steps, clean_slate
from ...engine.ops.nested import flatten, is_collection
from ...engine.value import Value
from .dot import to_dot
from .levels import FoldedGraph
from .network import network_dot
from .options import Options
from .picture import Picture
from .render import as_one_pdf, render

FORMATS = ("svg", "png", "pdf", "dot")
_MOST_STEPS = 200


@stored
class Diagram:
    """A drawing. `source` is its DOT text, and `level` says how finely it shows the graph."""

    def __init__(self, source: str, level: str) -> None:
        self.source, self.level = source, level

    def save(self, path: str | PathLike[str]) -> None:
        """Write one file, whose extension chooses the format: .svg, .png, .pdf or .dot."""
        _save([self.source], [Path(path)])

    def _repr_svg_(self) -> str:
        return render([self.source], "svg")[0].decode()

    def __repr__(self) -> str:
        return f"<Diagram of {self.level}: .save(path) writes it, and .source is its DOT>"


def draw(
    value_or_model: object,
    path: str | PathLike[str] | None = None,
    *,
    level: str | None = None,
    direction: str | None = None,
    precision: int = 4,
    step: int | Step | None = None,
    paths_from: Value | None = None,
    open_dots: bool = False,
    inputs: Iterable[Value] = (),
    targets: Iterable[Value] = (),
    title: str = "",
    hide: str | Iterable[str] = (),
) -> Diagram:
    """Draw the graph of a Value or of several, or a model's network. Save it if there is a `path`. No gradient changes.

    The graph may be of your own engine, in micrograd's or microgpt's style. Its wrong gradients are then marked.

    level       "ops", "neurons", "layers", "rows" or "names"; by default the finest that is legible
    direction   "LR", "TB", "RL" or "BT"; by default left to right, or top to bottom if that reads better
    precision   significant digits
    step        show the backward pass just after this step, counted from 1
    paths_from  show only the paths from this Value to the result
    open_dots   show each dot as its products and their sum
    inputs, targets   leaves to draw in grey, without gradients
    title       a heading
    hide        any of "values", "slopes" (the local derivatives) and "gradients", which leaves blanks to fill in
    """
    adoption = Adoption()
    value_or_model = adoption.with_comparison(value_or_model)
    is_a_graph = isinstance(value_or_model, Value) or is_collection(value_or_model)
    if not is_a_graph and (level is not None or step is not None or paths_from is not None or open_dots):
        raise TypeError("level, step, paths_from and open_dots are for a Value's graph: draw(model(x)) for some row x")
    options = Options(  # a new option is a keyword above, a line here, and a field in options.py
        level=level,
        direction=direction,
        precision=precision,
        paths_from=adoption(paths_from),
        open_dots=open_dots,
        inputs=adoption(inputs),
        targets=adoption(targets),
        title=title,
        hide=hide,
    )
    if is_a_graph:
        # A Step was numbered on the graph as it was built, so no node of that may be merged away.
        graph = FoldedGraph(_outputs(value_or_model), options, keeps_every_node=isinstance(step, Step))
        number = step.number if isinstance(step, Step) else step
        picture = graph.picture if number is None else _picture_after_step(graph, number)
        diagram = Diagram(to_dot(picture, graph.direction, options), graph.level)
    else:
        diagram = Diagram(network_dot(value_or_model, options), "network")
    if path is not None:
        diagram.save(path)
    return diagram


def frames(
    value: object, path: str | PathLike[str] | None = None, *, forward: bool = True, **options: Any
) -> list[Diagram]:
    """A diagram for each step of the forward pass and of the backward pass, all with the same layout, for slides.

    With `forward=False` they start where the forward pass ends. A `path` such as "steps.pdf" gets one file, with a
    page for each frame. One such as "step.png" gives step-00.png, step-01.png and so on. The options are `draw`'s.
    """
    adoption = Adoption()
    value = adoption.with_comparison(value)
    options = {name: adoption(option) for name, option in options.items()}
    if not isinstance(value, Value):
        raise TypeError(f"frames takes one Value, such as a loss, not {type(value).__name__}")
    graph = FoldedGraph([value], Options(**options))
    backward_frames = _backward_frames(graph)
    headings, pictures = zip(*_forward_frames(graph, forward), *backward_frames)
    legend = pictures[-1].caption  # every frame gets the same one, so that all have the same size
    for heading, picture in zip(headings, pictures):
        picture.caption = [heading, *legend]
    sources = [to_dot(picture, graph.direction, graph.options, pictures) for picture in pictures]
    if path is not None and Path(path).suffix.lower() == ".pdf":
        _write(Path(path), as_one_pdf(sources))
    elif path is not None:
        path, digits = Path(path), max(len(str(len(sources) - 1)), 2)
        _save(sources, [path.with_stem(f"{path.stem}-{index:0{digits}}") for index in range(len(sources))])
    return [Diagram(source, graph.level) for source in sources]


def _outputs(values: object) -> list[Value]:
    """The distinct Values that were given to `draw`."""
    outputs = flatten(values)
    wrong = [type(output).__name__ for output in outputs if not isinstance(output, Value)] if outputs else ["nothing"]
    if wrong:
        raise TypeError(f"draw takes Values or a model, but this {type(values).__name__} holds {wrong[0]}")
    return list(dict.fromkeys(outputs))


def _picture_after_step(graph: FoldedGraph, number: int) -> Picture:
    """The picture just after one step of a fresh backward pass."""
    words = graph.words
    if len(words.outputs) > 1:
        raise TypeError("step= needs one Value, from which the backward pass starts")
    with clean_slate(words.nodes):  # a plain pass counts the steps much faster than taking each of them
        words.result.backward()
        count = sum(1 for node in words.nodes if node.op and node.grad)
    if not 1 <= number <= count:
        raise ValueError(f"there is no step {number}: this backward pass has {count}, counted from 1")
    with clean_slate(words.nodes):
        step = next(islice(backward_steps(words.result, words), number - 1, None))
        picture = graph.picture_at(step)
    picture.caption.insert(0, f"backward, step {number} of {count}: {step.rule}")
    return picture


def _forward_frames(graph: FoldedGraph, shows_each_step: bool) -> list[tuple[str, Picture]]:
    """A heading and a picture as each box is computed, or only for the end of the forward pass."""
    if not shows_each_step:
        # That is just after the result was made, when no box is the current one.
        return [("forward: no gradient is computed yet", graph.picture_at(computed=graph.words.result.serial + 0.5))]
    serials = sorted(max(node.serial for node in group.shown) for group in graph.folding.groups if group.is_computed)
    return [("forward: only the leaves are known", graph.picture_at(computed=-1))] + [
        (f"forward, step {number} of {len(serials)}", graph.picture_at(computed=serial))
        for number, serial in enumerate(serials, 1)
    ]


def _backward_frames(graph: FoldedGraph) -> list[tuple[str, Picture]]:
    """A heading and a picture after each step of a fresh backward pass."""
    pictures = {}
    with clean_slate(graph.words.nodes):
        for step in backward_steps(graph.words.result, graph.words):
            if step.number > _MOST_STEPS:
                raise ValueError(f"this backward pass has more than {_MOST_STEPS} steps, which is too many for frames")
            pictures[step] = graph.picture_at(step)
    return [(f"backward, step {step.number} of {len(pictures)}: {step.rule}", pictures[step]) for step in pictures]


def _save(sources: list[str], paths: list[Path]) -> None:
    """Write each DOT text to its path. They are rendered together, because starting Graphviz is slow."""
    format = paths[0].suffix.lower().removeprefix(".")
    if format not in FORMATS:
        raise ValueError(f"cannot tell a format from {paths[0].name!r}: end the name with .{', .'.join(FORMATS)}")
    contents = map(str.encode, sources) if format == "dot" else render(sources, format)
    for path, content in zip(paths, contents):
        _write(path, content)


def _write(path: Path, content: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)
