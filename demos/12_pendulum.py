"""A gradient passes through any program: here, 500 steps of a simulation, to find a pendulum's damping."""

import numpy as np
from pictures import panels, save

import cleargrad as cg
from cleargrad import Value, nn

TRUE_DAMPING = 0.35
TIME_STEP = 0.02


def swing(damping: Value | float) -> list[Value]:
    """The angle at every fifth step, for a pendulum a metre long that is let go at one radian."""
    angle, speed = 1.0, 0.0
    angles = []
    for _ in range(500):
        acceleration = -9.81 * cg.sin(angle) - damping * speed
        speed = speed + TIME_STEP * acceleration
        angle = angle + TIME_STEP * speed
        angles.append(angle)
    return angles[4::5]


# Simulated measurements, with noise.
measured = np.random.default_rng(0).normal(swing(TRUE_DAMPING), 0.03)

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
axes = panels()
axes.plot(seconds, first_guess, ":", color="#999999", label="first guess")
axes.plot(seconds, measured, ".", color="#0072b2", label="measured")
axes.plot(seconds, swing(damping.data), color="#d55e00", label="fitted")
axes.set(xlabel="seconds", ylabel="angle")
axes.legend(loc="upper right")
save(axes, "12-pendulum.png")
