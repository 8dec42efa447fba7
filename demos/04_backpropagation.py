"""One graph, forward and backward: a neuron and its squared error. A good one to step through."""

from pictures import out

import cleargrad as cg
from cleargrad import Value, viz

w = Value(3.0)
b = Value(-1.0)
x = Value(2.0)
y = Value(2.0)

p = w * x
z = p + b
h = z.relu()
e = h - y
L = e**2

L.backward()

print(cg.explain(L))
viz.draw(L, out("04-neuron.png"), inputs=[x], targets=[y])
viz.frames(L, out("04-frames") / "step.png", inputs=[x], targets=[y])
viz.explore(L, out("04-neuron.html"))

# The gradient points uphill, so a small step the other way lowers the loss.
learning_rate = 0.05
w.data -= learning_rate * w.grad
b.data -= learning_rate * b.grad
new_loss = ((w * x + b).relu() - y) ** 2
print(f"one step downhill takes the loss from {L:g} to {new_loss:g}")
