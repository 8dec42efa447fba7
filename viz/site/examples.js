// The scratchpad's examples. The tests run each of them.

export const EXAMPLES = {
  "A neuron and its gradients": `from cleargrad import Value, viz

w, x, b = Value(3.0), Value(2.0), Value(-1.0)
L = ((w * x + b).relu() - 2) ** 2
L.backward()
print("∂L/∂w =", w.grad)

viz.draw(L, direction="TB")
`,
  "Step through a network": `from cleargrad import nn, viz

model = nn.MLP(2, [3, 1], activation="tanh", seed=0)
L = nn.mse(model([1.0, -2.0]), 1.0)

viz.explore(L)
`,
  "Gradient descent by hand": `from cleargrad import Value, nn

xs, ys = [0, 1, 2, 3], [1, 3, 5, 7]
w, b = Value(0.0), Value(0.0)

for step in range(101):
    loss = nn.mse([w * x + b for x in xs], ys)
    w.grad = b.grad = 0.0
    loss.backward()
    w.data -= 0.1 * w.grad
    b.data -= 0.1 * b.grad
    if step % 20 == 0:
        print(f"step {step:3}: loss {loss:.5f}, w = {w:.3f}, b = {b:.3f}")
`,
  "Learn XOR": `from cleargrad import nn, viz

X, y = [[0, 0], [0, 1], [1, 0], [1, 1]], [0, 1, 1, 0]
model = nn.MLP(2, [4, 1], activation="tanh", seed=0)
print(nn.fit(model, X, y, nn.binary_cross_entropy))
print(model.predict(X) > 0)

viz.draw(model)
`,
  "A derivative on paper": `import cleargrad as cg

derivation = cg.derive(lambda x: x**2 * cg.sin(x))
print(derivation)
print(derivation.check("2x cos x"))
`,
};
