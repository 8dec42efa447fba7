"""
The gradient of a simulation
============================

A gradient passes through any program. Here it goes back through 500 steps of a pendulum's swing, to find the damping
that explains some measurements.
"""

import matplotlib.pyplot as plt
import numpy as np

import cleargrad as cg
from cleargrad import Value, nn

TRUE_DAMPING = 0.35
TIME_STEP = 0.02


def swing(damping):
    """The angle at every fifth step, for a pendulum a metre long that is let go at one radian."""
    angle, speed = 1.0, 0.0
    angles = []
    for _ in range(500):
        acceleration = -9.81 * cg.sin(angle) - damping * speed
        speed = speed + TIME_STEP * acceleration
        angle = angle + TIME_STEP * speed
        angles.append(angle)
    return angles[4::5]


# The measurements are simulated, with noise.
measured = np.random.default_rng(0).normal(swing(TRUE_DAMPING), 0.03)

# %%
# The loop
# --------
# The simulation is the model, and the damping is its only parameter. `cg.compile` turns the loss into machine code,
# whose `backward` adds to `damping.grad` as usual.

damping = Value(0.05)
first_guess = swing(damping.data)
mismatch = cg.compile(lambda: nn.mse(swing(damping), measured), [damping])

optimizer = nn.Adam([damping], lr=0.02)
for step in range(200):
    optimizer.zero_grad()
    loss = mismatch.backward()
    if step % 40 == 0:
        print(f"step {step:3}: damping {damping:.4f}, loss {loss:.5f}, gradient {damping.grad:+.5f}")
    optimizer.step()
print(f"found a damping of {damping:.4f}; the truth is {TRUE_DAMPING}")

seconds = 5 * TIME_STEP * np.arange(1, 101)
figure, axes = plt.subplots(figsize=(7, 3.8), layout="constrained")
axes.plot(seconds, first_guess, ":", color="gray", label="first guess")
axes.plot(seconds, measured, ".", color="tab:blue", label="measured")
axes.plot(seconds, swing(damping.data), color="tab:orange", label="fitted")
axes.set(xlabel="seconds", ylabel="angle in radians", ylim=(-1.1, 1.45), title="Finding a pendulum's damping")
axes.legend(loc="upper right", ncols=3)
figure.savefig("pendulum.png", dpi=200)

# %%
# Exercises
# ---------
# 1. Make gravity a second parameter, and start it at 9. Are both found?
# 2. Now start gravity at 4. Plot the loss against gravity, to see why the descent gets stuck.
# 3. Write the loop with `cg.scan`, and take 50,000 steps that are a hundred times shorter. Does the answer change?
