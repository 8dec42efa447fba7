"""
Softmax and cross-entropy
=========================

With more than two classes, a model gives a logit for each. Softmax turns those into probabilities that add up to 1.
"""

import matplotlib.pyplot as plt
import numpy as np

import cleargrad as cg
from cleargrad import datasets, nn, viz

SPECIES = ["Adelie", "Chinstrap", "Gentoo"]

# %%
# Softmax
# -------
# The exponential makes each logit positive, and keeps their order. Dividing by the total makes them add up to 1.

logits = cg.array([2, 1, -1])
exps = cg.exp(logits)
total = cg.sum(exps)
probabilities = exps / total
print(f"exponentials {exps:.2f}, whose total is {total:.2f}")
print(f"probabilities {probabilities:.3f}, and cg.softmax gives {cg.softmax(logits):.3f}")

stages = {"logits": logits, "their exponentials": exps, "divided by the total": probabilities}
figure, panels = plt.subplots(1, 3, figsize=(8.5, 3.2), layout="constrained")
for (title, numbers), axes in zip(stages.items(), panels):
    bars = axes.bar(SPECIES, cg.data(numbers), color=["tab:blue", "tab:orange", "tab:green"])
    axes.bar_label(bars, fmt="%.4g")
    axes.axhline(0, color="black", linewidth=0.8)
    axes.margins(y=0.15)
    axes.set(title=title, yticks=[])
figure.savefig("15-softmax.png", dpi=200)

# %%
# Cross-entropy
# -------------
# Say that the penguin is a Chinstrap, which is class 1. As before, the loss is −log of the probability that the truth
# was given. And as before, the gradient is probability − truth, where the truth is (0, 1, 0). So a step downhill raises
# the right logit, and lowers each wrong one in proportion to the probability that it was given.

loss = -probabilities[1].log()
loss.backward()
print(f"the loss is {loss:.3f}, and nn.cross_entropy gives {nn.cross_entropy(logits, 1):.3f}")
print("the gradient of the logits:", cg.grads(logits).round(3))
print("probability − truth:       ", (cg.data(probabilities) - [0, 1, 0]).round(3))

viz.draw(loss, "15-graph.svg", level="names", title="Softmax, and then cross-entropy")

# %%
# On real penguins
# ----------------
# Give each species a logit of its own, w · x + b, from the two measurements of the bill. Two logits are equal along a
# straight line, so the borders between the classes are straight.

penguins = datasets.penguins()
bills = np.column_stack([penguins["bill_length_mm"], penguins["bill_depth_mm"]])
model = nn.LogisticRegression().fit(bills, penguins["species"])
accuracy = model.score(bills, penguins["species"])
print(f"it gets {accuracy:.1%} of the penguins right")

figure, axes = plt.subplots(figsize=(6.4, 4.2), layout="constrained")
viz.plot_decision_boundary(model, bills, penguins["species"], ax=axes)
axes.set(xlabel="bill length (mm)", ylabel="bill depth (mm)", title="Three logits make three straight borders")
figure.savefig("15-borders.png", dpi=200)

# %%
# Exercises
# ---------
# 1. Add 10 to every logit, and then multiply each by 10 instead. What happens to the probabilities each time?
# 2. Try the logits (1000, 999, 997). Why does our softmax fail, and how does the first exercise tell you to mend it?
# 3. Show on paper that the softmax of the two logits (z, 0) begins with the sigmoid of z.
