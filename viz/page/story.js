// The types of a story, which is all that story.py works out about one graph.
// A node is referred to by its index in `nodes`. The graph's numbers arrive as text, ready to be shown.

/**
 * @typedef {[number, number]} Pair
 * @typedef {[user: number, continues: number, localDerivative: string, product: string]} Path
 *   a path from the result to a node, as its last edge and the index of the user's path that it continues
 *
 * @typedef {object} Node
 * @property {string} name
 * @property {string} symbol  its part in the name of a derivative, such as ∂w
 * @property {string} number
 * @property {string | null} derivative  its gradient's name, such as ∂L/∂w, or null for a constant
 * @property {string} gradient
 * @property {string} theirGradient  in a learner's own graph, their gradient if it is wrong
 * @property {boolean} isAtFault  whether its step is the first that went wrong in their backward pass
 * @property {string} computation  such as `p = w × x = 3 × 2 = 6`
 * @property {number[]} operands
 * @property {string} neuron  the name of the neuron that it is part of, if any
 * @property {Path[]} paths  the largest of those by which its gradient arrives
 * @property {string} morePaths  a sentence on the others, if there are any
 * @property {string} whyZero  a sentence on why its gradient is 0, if it is
 *
 * @typedef {{given: string, range: Pair, mistakes: {range: Pair, hint: string}[], hint: string}} Question
 * @typedef {{position: number, operand: number, line: string, label: string, total: string, question: Question | null}} Update
 * @typedef {{node: number, rule: string, note: string, updates: Update[]}} Step
 *
 * @typedef {object} Box
 * @property {string} title
 * @property {string} fullTitle  the tooltip of a slim box, whose title is only a name
 * @property {string} heading  the name of a layer, above its first slim box
 * @property {string} role  decides its colour
 * @property {number} node  the node whose number and gradient it shows
 * @property {number[]} members  all the nodes that are folded into it
 * @property {boolean} isComputedHere  false for an operand of the neuron that this view is the inside of
 * @property {number | null} opens  the index of the view that shows its inside
 * @property {boolean} isOff  whether every path from it to the result is switched off, as by a relu
 * @property {boolean} isSlim  whether all its text is on one line
 * @property {number} gradientWidth  the part of a slim box that is kept for the gradient
 * @property {Pair} centre
 * @property {Pair} size
 *
 * @typedef {object} Arrow
 * @property {number} source  the index of a box in this view
 * @property {number} target
 * @property {Pair[]} edges  each is a node and the position of one of its operands
 * @property {string} path  in SVG's notation
 * @property {string} label
 * @property {Pair | null} labelAt
 * @property {boolean} isOff
 * @property {[colour: string, width: number] | null} weight
 *
 * @typedef {{title: string, notes: string[], size: Pair, boxes: Box[], arrows: Arrow[]}} View
 * @typedef {{nodes: Node[], steps: Step[], views: View[], verdict: string}} Story
 */

/** Stands for a number that is not computed yet. */
export const NOT_YET = "…";
