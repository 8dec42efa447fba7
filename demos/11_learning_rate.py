"""
A rate that is too high
=======================

The gradient holds only close to where it was taken. A step that is too long lands higher up the far side of the
valley, where the ground is steeper, so the next step is longer still.
"""

import matplotlib.pyplot as plt
import numpy as np

from cleargrad import Value


def valley(w):
    return w**2


# %%
# Three rates
# -----------
# The simplest valley is the loss w², whose derivative is 2w. A step takes `w` to w − rate × 2w, so it multiplies `w` by
# 1 − 2 × rate. The descent converges only if that factor is between −1 and 1, which needs a rate below 1.

paths = {}
for rate in [0.05, 0.3, 1.1]:
    w = Value(2.0)
    path = [w.data]
    for _ in range(5):
        loss = valley(w)
        w.grad = 0.0
        loss.backward()
        w.data -= rate * w.grad
        path.append(w.data)
    paths[rate] = np.array(path)
    print(f"rate {rate:<4} multiplies w by {path[1] / path[0]:4.1f}:", *[f"{position:6.2f}" for position in path])

# %%
# The first rate is too low, the second is good and the third is too high. In the picture, each arrow is one step.
# If your loss grows, or turns into inf, lower the learning rate first.

figure, panels = plt.subplots(1, 3, figsize=(9, 3.4), layout="constrained")
for (rate, path), axes in zip(paths.items(), panels):
    losses = valley(path)
    ws = np.linspace(-1.2, 1.2, 100) * abs(path).max()
    axes.plot(ws, valley(ws), color="gray")
    steps = path[:-1], losses[:-1], np.diff(path), np.diff(losses)
    axes.quiver(*steps, color="tab:red", angles="xy", scale_units="xy", scale=1, width=0.008, zorder=3)
    axes.plot(path, losses, "o", color="tab:red", markersize=3)
    axes.plot(path[0], losses[0], "o", color="black", label="start", zorder=4)
    axes.set(xlabel="w", title=f"rate {rate}: w ends at {path[-1]:.2f}")
panels[0].set_ylabel("loss")
panels[0].legend(loc="upper center")
figure.savefig("11-rates.png", dpi=200)

# %%
# Exercises
# ---------
# 1. Which rate reaches the bottom in a single step? Which one bounces between 2 and −2 for ever?
# 2. Make the valley steeper, with the loss 10w². What is now the highest rate that converges?
# 3. In the lesson on gradient descent, try rates of 0.5 and 0.6. Then multiply each x by 10, and find a rate that
#    works. This is why inputs are scaled before training.
