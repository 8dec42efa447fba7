"""Handwritten digits: 64 pixels in, 10 scores out.

The images are scikit-learn's copy of the optical digits of Alpaydin and Kaynak (UCI, CC BY 4.0).
"""

import numpy as np
from pictures import out, panels, save
from sklearn.datasets import load_digits

from cleargrad import nn, viz

pixels, digits = load_digits(return_X_y=True)
pixels = pixels / 16  # from 0 to 1

shuffled = np.random.default_rng(0).permutation(len(digits))
held_out, training = np.split(shuffled, [len(digits) // 4])
validation = pixels[held_out], digits[held_out]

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
    validation=validation,
)

guesses = model.predict(pixels).argmax(axis=1)
is_right = guesses == digits
accuracy = is_right[held_out].mean()
print(f"{len(model.parameters()):,} parameters, trained on {len(training):,} images")
print(f"accuracy: {is_right[training].mean():.1%} on those, and {accuracy:.1%} on the {len(held_out)} held out")

# The gap between the two curves is what the network has memorised and not learnt.
loss_axes, mistake_axes = panels(2)
viz.plot_loss(history, loss_axes)

mistakes = held_out[~is_right[held_out]][:6]
mistake_axes.imshow(np.hstack([np.pad(pixels[row].reshape(8, 8), 1) for row in mistakes]), cmap="gray_r")
captions = [f"{digits[row]} read\nas {guesses[row]}" for row in mistakes]
mistake_axes.set_xticks(4.5 + 10 * np.arange(len(mistakes)), captions)
mistake_axes.set(yticks=[], title="some of the mistakes")
save(mistake_axes, "10-digits.png")
viz.draw(model, out("10-network.png"))
