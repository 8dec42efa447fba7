// The shape of what story.py tells. Every number arrives as text, ready to be shown.

/**
 * @typedef {[number, number]} Pair
 * @typedef {[user: number, which: number, slope: string, product: string]} Path
 *
 * @typedef {object} Node
 * @property {string} name
 * @property {string} number
 * @property {string | null} derivative  null for a constant
 * @property {string} gradient
 * @property {string} computation
 * @property {number[]} operands
 * @property {string} neuron  the neuron that it is part of
 * @property {Path[]} paths
 * @property {string} morePaths
 * @property {string} whyZero  its gradient is 0, if it is
 *
 * @typedef {{given: string, range: Pair, mistakes: {range: Pair, hint: string}[], hint: string}} Question
 * @typedef {{position: number, operand: number, line: string, label: string, total: string, question: Question | null}} Update
 * @typedef {{node: number, rule: string, note: string, updates: Update[]}} Step
 *
 * @typedef {object} Box
 * @property {string} title
 * @property {string} fullTitle
 * @property {string} heading
 * @property {string} role
 * @property {number} node  whose numbers it shows
 * @property {number[]} members
 * @property {boolean} isComputedHere
 * @property {number | null} opens  a view
 * @property {boolean} isOff
 * @property {boolean} isSlim
 * @property {number} gradientWidth  of the last column, in a slim box
 * @property {Pair} centre
 * @property {Pair} size
 *
 * @typedef {object} Arrow
 * @property {number} source  a box
 * @property {number} target
 * @property {Pair[]} edges  each a node, and the position of one of its operands
 * @property {string} path
 * @property {string} label
 * @property {Pair | null} labelAt
 * @property {boolean} isOff
 * @property {[colour: string, width: number] | null} weight
 *
 * @typedef {{title: string, notes: string[], size: Pair, boxes: Box[], arrows: Arrow[]}} View
 * @typedef {{nodes: Node[], steps: Step[], views: View[]}} Story
 */

export const NOT_YET = "…";
