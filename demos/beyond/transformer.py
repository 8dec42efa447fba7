"""
A small transformer
===================

A GPT, written in scalars, learns to spell first names and then makes up new ones.

It learns from the names of the 1990 United States census. To use your own, put one on each line of a file, and run
`python transformer.py names.txt`.
"""

import argparse
import random
import sys
import time
import unicodedata
from pathlib import Path

import numpy as np

import cleargrad as cg
from cleargrad import Value, datasets, nn

WIDTH = 16  # the numbers that describe one position
HEADS = 4
LONGEST_NAME = 31  # attention's work grows with the square of this
LARGEST_ALPHABET = 200
BOUNDARY = 0  # the token before a name's first letter and after its last
PADDING = -1  # a target that is past the end of its name

Vector = list[Value]


def add(a: Vector, b: Vector) -> Vector:
    """The sum of two vectors."""
    return [x + y for x, y in zip(a, b)]


def normalize(x: Vector) -> Vector:
    """`x`, scaled so that the mean of its squares is 1."""
    scale = (cg.dot(x, x) / len(x) + 1e-5) ** -0.5
    return [entry * scale for entry in x]


def attend(query: Vector, keys: list[Vector], values: list[Vector]) -> Vector:
    """A blend of the values, with most weight on those whose keys point the way of the query."""
    weights = cg.softmax([cg.dot(query, key) * len(query) ** -0.5 for key in keys])
    return [cg.dot(weights, column) for column in zip(*values)]


class GPT(nn.Module):
    """One block: look up, attend to the letters so far, think, and score each possible next letter."""

    def __init__(self, vocabulary: int, context: int, seed: int = 0) -> None:
        draws = random.Random(seed)
        self.letters = [[Value(draws.gauss(0, 0.5)) for _ in range(WIDTH)] for _ in range(vocabulary)]
        self.positions = [[Value(draws.gauss(0, 0.5)) for _ in range(WIDTH)] for _ in range(context)]
        self.query, self.key, self.value, self.merge = (
            nn.Layer(WIDTH, WIDTH, activation="linear", seed=draws) for _ in range(4)
        )
        self.think = nn.MLP(WIDTH, [4 * WIDTH, WIDTH], seed=draws)
        self.score = nn.Layer(WIDTH, vocabulary, activation="linear", seed=draws)

    def __call__(self, tokens: list[int]) -> list[Vector]:
        """For each position, the scores of the token that follows it."""
        heads = [slice(start, start + WIDTH // HEADS) for start in range(0, WIDTH, WIDTH // HEADS)]
        keys, values, scores = [], [], []
        for token, position in zip(tokens, self.positions):
            x = add(cg.pick(self.letters, token), position)

            # The lists hold only the positions so far, so no letter can look ahead.
            seen = normalize(x)
            query = self.query(seen)
            keys.append(self.key(seen))
            values.append(self.value(seen))
            blend = []
            for head in heads:
                blend += attend(query[head], [key[head] for key in keys], [value[head] for value in values])
            x = add(x, self.merge(blend))

            x = add(x, self.think(normalize(x)))
            scores.append(self.score(normalize(x)))
        return scores


@cg.branching
def surprise_at(scores: Vector, target: int) -> Value | float:
    """The surprise at one letter, in nats. Past the end of the name there is none."""
    if target == PADDING:
        return 0.0
    return nn.cross_entropy(scores, target)


def name_loss(scores: list[Vector], targets: list[int]) -> Value:
    """The surprise at one whole name, in nats."""
    return cg.sum([surprise_at(position_scores, target) for position_scores, target in zip(scores, targets)])


def encode(names: list[str], alphabet: str, context: int) -> tuple[np.ndarray, np.ndarray]:
    """A row of tokens for each name, and a row with the token that follows each."""
    tokens = np.full((len(names), context), BOUNDARY)
    targets = np.full((len(names), context), PADDING)
    for row, name in enumerate(names):
        letters = [1 + alphabet.index(letter) for letter in name]
        tokens[row, 1 : len(name) + 1] = letters
        targets[row, : len(name) + 1] = [*letters, BOUNDARY]
    return tokens, targets


def make_up_name(model: GPT, alphabet: str, draws: random.Random) -> str:
    """Draw one letter after another, each with the probability that the model gives it."""
    tokens = [BOUNDARY]
    while len(tokens) < len(model.positions):
        probabilities = cg.data(cg.softmax(model(tokens)[-1]))
        (token,) = draws.choices(range(len(probabilities)), probabilities)
        if token == BOUNDARY:
            break
        tokens.append(token)
    return "".join(alphabet[token - 1] for token in tokens[1:])


def read_names(path: Path | None) -> list[str]:
    """The distinct names, in lower case. Distinct, so that none is both trained on and held out."""
    if path is None:
        return datasets.first_names()
    lines = path.read_text(encoding="utf-8-sig").splitlines()
    names = [unicodedata.normalize("NFC", " ".join(line.split()).lower()) for line in lines]
    for number, name in enumerate(names, 1):
        if len(name) > LONGEST_NAME or not name.isprintable():
            raise ValueError(f"line {number} is not a name of at most {LONGEST_NAME} printable characters")
    names = sorted(set(names) - {""})
    if len(names) < 10:
        raise ValueError(f"there are {len(names)} distinct names, and at least 10 are needed")
    if len(set("".join(names))) > LARGEST_ALPHABET:
        raise ValueError(f"the names use more than {LARGEST_ALPHABET} different characters")
    return names


def main(names: list[str]) -> float:
    """Train, report and sample. Returns the held-out loss in nats a character."""
    draws = random.Random(0)
    names = draws.sample(names, len(names))
    alphabet, context = "".join(sorted(set("".join(names)))), 1 + max(map(len, names))
    held_out, training = names[: len(names) // 10], names[len(names) // 10 :]
    tokens, targets = encode(training, alphabet, context)

    model = GPT(1 + len(alphabet), context)
    print(f"{len(training):,} names to train on, {len(held_out):,} held out; {len(model.parameters()):,} parameters")
    started = time.perf_counter()
    optimizer = nn.Adam(model.parameters(), weight_decay=1e-3)
    for optimizer.lr, epochs in (0.01, 12), (0.001, 4):  # smaller steps at the end, to settle
        nn.fit(model, tokens, targets, name_loss, epochs=epochs, batch_size=128, optimizer=optimizer, seed=epochs)
    surprise = cg.compile(lambda x, y: name_loss(model(x), y))(*encode(held_out, alphabet, context))
    loss = surprise.sum() / sum(len(name) + 1 for name in held_out)
    print(f"held-out loss {loss:.3f} nats a character, after {time.perf_counter() - started:.1f} s, compiling included")
    print(f"guessing evenly would give {np.log(1 + len(alphabet)):.3f}")

    made_up = [make_up_name(model, alphabet, draws) for _ in range(30)]
    print("new names:", ", ".join([name for name in made_up if name and name not in names][:12]))
    return loss


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Train a small GPT on first names.")
    parser.add_argument("file", nargs="?", type=Path, help="UTF-8 text, one name on each line")
    file = parser.parse_args([] if "ipykernel" in sys.modules else None).file  # a notebook's arguments are not ours
    try:
        all_names = read_names(file)
    except (OSError, ValueError) as error:
        parser.exit(1, f"cannot read {file} as UTF-8 text with one name on each line: {error}\n")
    if hasattr(sys.stdout, "reconfigure"):  # a console may lack some of the names' letters
        sys.stdout.reconfigure(errors="replace")
    main(all_names)

# %%
# Exercises
# ---------
# 1. Leave out the attention, by deleting `x = add(x, self.merge(blend))`. How much worse is the held-out loss, and
#    what can the model still see?
# 2. In `make_up_name`, divide the logits by 0.5 before the softmax, and then by 2. How do the names change?
