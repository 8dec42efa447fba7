// Shows what Python worked out. Every number arrives as text: there is no arithmetic here but geometry.
"use strict";

const byId = (id) => document.getElementById(id);
const { nodes, steps, views } = JSON.parse(byId("story").textContent);
const result = nodes.length - 1;
const NOT_YET = "…";

// Time 0 is the start. Then each inner node is computed, the result gets its gradient of 1, and each rule runs.
const computed = nodes.flatMap((node, index) => (node.operands.length ? [index] : []));
const computedAt = new Map(computed.map((index, order) => [index, order + 1]));
const turn = computed.length + 1;
const end = turn + steps.length;
const lastArrival = new Map(steps.flatMap((step, order) => step.updates.map(({ operand }) => [operand, turn + order + 1])));

let time = 0;
let view = views[0];
let selected = null;
let timer = null;
let drawn = { boxes: [], arrows: [] };
let camera = { x: 0, y: 0, scale: 1 };

// ---- Building elements. Text only ever goes in through textContent, so a label cannot become markup. ----

function addSvg(parent, tag, attributes = {}, text = "") {
  const element = document.createElementNS(byId("canvas").namespaceURI, tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.textContent = text;
  return parent.appendChild(element);
}

function addHtml(parent, tag, text, className = "") {
  return parent.appendChild(Object.assign(document.createElement(tag), { textContent: text, className }));
}

function drawArrow(arrow) {
  const group = addSvg(byId("scene"), "g", { class: "arrow" });
  const [start, ...curve] = arrow.points;
  const tip = curve.pop();
  addSvg(group, "path", { d: `M${start} C${curve.join(" ")} L${tip}` });
  if (arrow.weight) {
    group.style.setProperty("--colour", arrow.weight[0]);
    group.style.setProperty("--width", arrow.weight[1]);
  }
  const label = arrow.labelAt && addSvg(group, "text", { x: arrow.labelAt[0], y: arrow.labelAt[1] + 4 });
  return { arrow, group, label };
}

function drawBox(box) {
  const [width, height] = box.size;
  const attributes = { class: `box ${box.role}`, transform: `translate(${box.centre})`, tabindex: 0, role: "button" };
  const group = addSvg(byId("scene"), "g", attributes);
  addSvg(group, "rect", { x: -width / 2, y: -height / 2, width, height, rx: 9 });
  addSvg(group, "text", { class: "title", y: -13 }, box.title);
  const number = addSvg(group, "text", { class: "number", y: 4 });
  const gradient = addSvg(group, "text", { class: "gradient", y: 21 });
  group.addEventListener("click", (event) => {
    event.stopPropagation();
    if (event.target.closest(".opener")) openView(box.opens);
    else if (!hasDragged) select(selected === box.node ? null : box.node);
  });
  group.addEventListener("keydown", (event) => {
    if (event.key === "Enter") selected === box.node && box.opens ? openView(box.opens) : select(box.node);
  });
  if (box.opens) {
    const opener = addSvg(group, "g", { class: "opener", transform: `translate(${width / 2 - 3} ${3 - height / 2})` });
    addSvg(opener, "title", {}, "Open");
    addSvg(opener, "circle", { r: 10 });
    addSvg(opener, "text", { y: 4 }, "+");
    group.addEventListener("dblclick", () => openView(box.opens));
  }
  return { box, group, number, gradient };
}

function openView(index) {
  view = views[index];
  selected = null;
  byId("scene").replaceChildren();
  const arrows = view.arrows.map(drawArrow);
  drawn = { arrows, boxes: view.boxes.map(drawBox) };
  byId("inside").hidden = index === 0;
  byId("view-title").textContent = view.title;
  fit();
  show();
}

// ---- Showing one moment ----

function gradientsSoFar() {
  const gradients = new Map(time >= turn ? [[result, "1"]] : []);
  for (const step of steps.slice(0, Math.max(time - turn, 0))) {
    for (const update of step.updates) gradients.set(update.operand, update.total);
  }
  return gradients;
}

function nodesOnPaths() {
  const reached = new Set(selected === null ? [] : [selected]);
  for (const step of [...steps].reverse()) {
    if (step.updates.some((update) => !update.isCut && reached.has(update.operand))) reached.add(step.node);
  }
  return reached;
}

function show() {
  const step = steps[time - turn - 1];
  const current = step ? step.node : time === turn ? result : computed[time - 1];
  const isWaiting = (index) => computedAt.get(index) > time;
  const gradients = gradientsSoFar();
  const onPaths = nodesOnPaths();

  for (const { box, group, number, gradient } of drawn.boxes) {
    const node = nodes[box.node];
    const known = gradients.get(box.node) ?? (time === end ? node.gradient : NOT_YET);
    const soFar = gradients.has(box.node) && lastArrival.get(box.node) > time ? " so far" : "";
    number.textContent = isWaiting(box.node) ? NOT_YET : node.number;
    gradient.textContent = node.derivative && time >= turn ? `${node.derivative} = ${known}${soFar}` : "";
    group.classList.toggle("waiting", box.members.every(isWaiting));
    group.classList.toggle("current", box.members.includes(current));
    group.classList.toggle("off", box.isOff && time >= turn);
    group.classList.toggle("on-path", box.members.some((member) => onPaths.has(member)));
    group.classList.toggle("selected", box.node === selected);
  }
  for (const { arrow, group, label } of drawn.arrows) {
    const link = arrow.links.find(([node]) => node === current);
    const update = step && link && step.updates.find(({ position }) => position === link[1]);
    const isOnPath = arrow.links.some(([node, at]) => onPaths.has(node) && onPaths.has(nodes[node].operands[at]));
    if (label) label.textContent = update ? update.label : time >= turn || arrow.weight ? arrow.label : "";
    group.classList.toggle("waiting", arrow.links.every(([node]) => isWaiting(node)));
    group.classList.toggle("current", Boolean(step ? update : link && time < turn));
    group.classList.toggle("off", arrow.isOff && time >= turn);
    group.classList.toggle("on-path", isOnPath && !arrow.isOff);
  }
  byId("scene").classList.toggle("selecting", selected !== null);
  showControls();
  showRule(step, current);
  showPaths();
}

function showControls() {
  byId("slider").value = time;
  byId("first").disabled = byId("previous").disabled = time === 0;
  byId("last").disabled = byId("next").disabled = time === end;
  byId("play").textContent = timer ? "Pause" : "Play";
  byId("position").textContent =
    time < turn ? `forward, step ${time} of ${computed.length}` : `backward, step ${time - turn} of ${steps.length}`;
}

function showRule(step, current) {
  const panel = byId("rule");
  panel.replaceChildren();
  if (step) {
    addHtml(panel, "h2", step.rule);
    addHtml(panel, "p", nodes[current].computation);
    for (const update of step.updates) addHtml(panel, "p", update.line, "update");
  } else if (time === turn) {
    addHtml(panel, "h2", "The backward pass begins");
    addHtml(panel, "p", `${nodes[result].derivative} = 1: the result changes exactly as fast as itself.`, "update");
  } else if (time > 0) {
    addHtml(panel, "h2", "forward");
    addHtml(panel, "p", nodes[current].computation);
  } else {
    addHtml(panel, "h2", "Only the leaves are known");
    addHtml(panel, "p", "Step with the buttons, the slider or the arrow keys. Drag to pan, and scroll to zoom.", "hint");
  }
}

function describePath(index, which) {
  const names = [nodes[index].name];
  const slopes = [];
  const product = nodes[index].paths[which][3];
  while (index !== result) {
    const [user, earlier, slope] = nodes[index].paths[which];
    names.unshift(nodes[user].name);
    slopes.unshift(slope);
    [index, which] = [user, earlier];
  }
  return [names.join(" → "), slopes.length > 1 ? `${slopes.join(" × ")} = ${product}` : product];
}

function showPaths() {
  const panel = byId("paths");
  panel.replaceChildren();
  if (selected === null) {
    addHtml(panel, "p", "Click a value to see every path by which its gradient arrives.", "hint");
    if (view.boxes.some((box) => box.opens)) addHtml(panel, "p", "Click + to open a neuron.", "hint");
    for (const note of view.notes) addHtml(panel, "p", note, "hint");
    return;
  }
  const node = nodes[selected];
  if (!node.derivative) return addHtml(panel, "p", `${node.name} is a constant, and has no gradient.`, "hint");
  addHtml(panel, "h2", `${node.derivative} = ${node.gradient}`);
  const advice = node.paths.length ? "Multiply the slopes along each path, and add up the paths:" : "No gradient arrives here.";
  addHtml(panel, "p", selected === result ? "Every path starts here." : advice, "hint");
  node.paths.forEach((_, which) => {
    const [route, arithmetic] = describePath(selected, which);
    addHtml(addHtml(panel, "p", `${route}: `, "path"), "span", arithmetic, "update");
  });
  if (node.morePaths) addHtml(panel, "p", node.morePaths, "hint");
}

// ---- Stepping ----

function goTo(moment) {
  time = Math.min(Math.max(moment, 0), end);
  if (time === end) pause();
  show();
  follow(drawn.boxes.find(({ group }) => group.classList.contains("current"))?.box);
}

function pause() {
  clearInterval(timer);
  timer = null;
}

function stepTo(moment) {
  pause();
  goTo(moment);
}

function togglePlay() {
  if (timer) return stepTo(time);
  timer = setInterval(() => goTo(time + 1), end > 60 ? 400 : 1200);
  goTo(time === end ? 0 : time + 1);
}

function select(index) {
  selected = index;
  show();
}

// ---- Panning and zooming ----

let dragFrom = null;
let hasDragged = false;

function moveCamera(x, y, scale) {
  camera = { x, y, scale };
  byId("scene").setAttribute("transform", `translate(${x} ${y}) scale(${scale})`);
}

function fit() {
  const { width, height } = byId("canvas").getBoundingClientRect();
  const scale = Math.max(Math.min((width - 40) / view.size[0], (height - 60) / view.size[1], 1.5), 0.02);
  moveCamera((width - scale * view.size[0]) / 2, 15 + (height - scale * view.size[1]) / 2, scale);
}

// Keeps the current step in sight, and large enough to read.
function follow(box) {
  if (!box) return;
  const { width, height } = byId("canvas").getBoundingClientRect();
  const [x, y] = [camera.x + box.centre[0] * camera.scale, camera.y + box.centre[1] * camera.scale];
  const isInSight = x > 50 && x < width - 50 && y > 30 && y < height - 30;
  const scale = camera.scale < 0.6 ? 0.85 : camera.scale;
  if (isInSight && scale === camera.scale) return;
  moveCamera(width / 2 - box.centre[0] * scale, height / 2 - box.centre[1] * scale, scale);
}

function zoom(factor, pointer) {
  const frame = byId("canvas").getBoundingClientRect();
  const [x, y] = pointer ? [pointer.clientX - frame.left, pointer.clientY - frame.top] : [frame.width / 2, frame.height / 2];
  const change = Math.min(Math.max(camera.scale * factor, 0.02), 6) / camera.scale;
  moveCamera(x - (x - camera.x) * change, y - (y - camera.y) * change, camera.scale * change);
}

byId("canvas").addEventListener("pointerdown", (event) => {
  dragFrom = { x: event.clientX, y: event.clientY, camera };
  hasDragged = false;
});
addEventListener("pointermove", (event) => {
  if (!dragFrom || !event.buttons) return (dragFrom = null);
  const [x, y] = [event.clientX - dragFrom.x, event.clientY - dragFrom.y];
  hasDragged ||= Math.hypot(x, y) > 4;
  if (hasDragged) moveCamera(dragFrom.camera.x + x, dragFrom.camera.y + y, camera.scale);
});
addEventListener("pointerup", () => (dragFrom = null));
byId("canvas").addEventListener("click", () => hasDragged || select(null));
byId("canvas").addEventListener("wheel", (event) => {
  event.preventDefault();
  zoom(Math.exp(-event.deltaY / 500), event);
});
new ResizeObserver(fit).observe(byId("canvas"));

// ---- Buttons and keys ----

const actions = [
  ["first", ["Home"], () => stepTo(0)],
  ["previous", ["ArrowLeft"], () => stepTo(time - 1)],
  ["play", [" "], togglePlay],
  ["next", ["ArrowRight"], () => stepTo(time + 1)],
  ["last", ["End"], () => stepTo(end)],
  ["zoom-in", ["+", "="], () => zoom(1.25)],
  ["zoom-out", ["-"], () => zoom(0.8)],
  ["fit", ["0"], fit],
  ["close", ["Escape"], () => (view === views[0] ? select(null) : openView(0))],
];
for (const [id, , action] of actions) {
  byId(id).addEventListener("click", (event) => {
    // After a click with the mouse, space should play and not press this button again.
    if (event.detail) event.currentTarget.blur();
    action();
  });
}
addEventListener("keydown", (event) => {
  const action = actions.find(([, keys]) => keys.includes(event.key));
  const pressesAButton = event.key === " " && event.target.tagName === "BUTTON";
  if (!action || pressesAButton || event.ctrlKey || event.metaKey || event.altKey) return;
  event.preventDefault();
  action[2]();
});
byId("slider").max = end;
byId("slider").addEventListener("input", (event) => stepTo(Number(event.target.value)));

openView(0);
