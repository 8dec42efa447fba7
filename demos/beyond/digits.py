"""
Handwritten digits
==================

The network of the course, with 64 pixels in and 10 logits out. It has 2,410 parameters, and trains in about a second.

The images are the optical digits of Alpaydin and Kaynak (UCI, CC BY 4.0).
"""

import matplotlib.pyplot as plt
import numpy as np

from cleargrad import datasets, nn, viz

pixels, digits = datasets.digits()
pixels = pixels / 16  # from 0 to 1

shuffled = np.random.default_rng(0).permutation(len(digits))
held_out, training = np.split(shuffled, [len(digits) // 4])

# %%
# Training
# --------
# Weight decay pulls each weight gently towards 0, which makes it harder to memorise single images.

model = nn.MLP(64, [32, 10], seed=0)
optimizer = nn.Adam(model.parameters(), lr=0.003, weight_decay=1e-4)
history = nn.fit(
    model,
    pixels[training],
    digits[training],
    nn.cross_entropy,
    epochs=60,
    batch_size=32,
    optimizer=optimizer,
    seed=0,
    validation=(pixels[held_out], digits[held_out]),
)

guesses = model.predict(pixels).argmax(axis=1)
is_right = guesses == digits
accuracy = is_right[held_out].mean()
print(f"{len(model.parameters()):,} parameters, trained on {len(training):,} images")
print(f"accuracy: {is_right[training].mean():.1%} on those, and {accuracy:.1%} on the {len(held_out)} held out")

# %%
# The gap between the two curves is what the network has memorised and not learnt.

figure, axes = plt.subplots(figsize=(6, 3.8), layout="constrained")
viz.plot_loss(history, ax=axes)
axes.set_title("Learning ten digits")
figure.savefig("digits-loss.png", dpi=200)

# %%
# The mistakes
# ------------
# Always look at them. Would you have read these any better?

mistakes = held_out[~is_right[held_out]]
figure, panels = plt.subplots(1, 6, figsize=(8, 1.8), layout="constrained")
for row, axes in zip(mistakes, panels):
    axes.imshow(pixels[row].reshape(8, 8), cmap="gray_r")
    axes.set(xticks=[], yticks=[], title=f"{digits[row]} read as {guesses[row]}")
figure.savefig("digits-mistakes.png", dpi=200)

# %%
# Exercises
# ---------
# 1. Take out the hidden layer, with `nn.MLP(64, [10])`. How much accuracy was it worth?
# 2. Shift each held-out image one pixel to the right, with `np.roll`. What does the accuracy say about what was learnt?
