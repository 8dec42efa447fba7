// The shape of what session.py answers, and how to unpack its arrays.

/**
 * @import { Story } from "../page/story.js"
 *
 * @typedef {object} Pipe
 * @property {(text: string) => Promise<string>} send
 * @property {string} silence  what to say when no answer comes
 * @property {number} seconds  to train for between two frames, at most
 * @property {boolean} hasLink  whether the page has a URL to keep its settings in
 * @property {string} [tab]  the name of the page's run, if Python outlives the page
 *
 * @typedef {object} Settings
 * @property {string} data
 * @property {number} noise
 * @property {number} share
 * @property {number} seed
 * @property {string[]} features
 * @property {number[]} layers
 * @property {string} activation
 * @property {string} optimizer
 * @property {number} lr
 * @property {number} batch
 * @property {number} l1
 * @property {number} l2
 * @property {string[]} columns
 * @property {string} target
 * @property {string} task
 *
 * @typedef {object} Choices
 * @property {string[]} data  other than the toy sets
 * @property {boolean} hasToys
 * @property {boolean} hasItsOwnModel
 * @property {string[]} activations
 * @property {string[]} optimizers
 * @property {number} mostLayers
 * @property {number} mostNeurons
 * @property {number} mostBytes
 * @property {{name: string, inputs: string[], targets: string[], categorical: string[]} | null} table
 *
 * @typedef {object} Unit
 * @property {string} name
 * @property {number} column
 * @property {string} [map]  of an input, which never changes
 * @property {string} [range]
 * @property {string} [feature]  if it can be switched on and off
 * @property {boolean} [isOn]
 * @property {number | null} [bias]  a parameter
 * @property {number | null} [probe]  which of a frame's maps is its own
 *
 * @typedef {[name: string, low: string, high: string]} Axis
 *
 * @typedef {object} Layout
 * @property {string} name
 * @property {Choices} choices
 * @property {Unit[]} units
 * @property {[source: number, target: number, parameter: number | null][]} edges
 * @property {number[]} sizes  of the columns, with the units that are not drawn
 * @property {number} columnsLeftOut
 * @property {string[]} groups  of parameters, each with a curve of its gradient's size
 * @property {string[]} parameters
 * @property {number} side  of a map
 * @property {boolean} isCurve
 * @property {string[]} names
 * @property {[number, number]} axes
 * @property {Axis} across
 * @property {Axis} up
 * @property {Axis} scale
 * @property {{name: string, colour: string}[]} classes
 * @property {{rows: number[], places: string, kinds: string, areTest: string}} points
 * @property {string[]} notes
 *
 * @typedef {object} Frame
 * @property {number} epoch
 * @property {number} at  which of the run's moments it is
 * @property {string} stopped
 * @property {string[]} losses
 * @property {string} penalised  the training loss with its penalty, if there is one
 * @property {string[]} accuracies
 * @property {string} weights
 * @property {string} gradient
 * @property {string} maps
 * @property {string[]} ranges
 * @property {string} curves
 * @property {string} surface
 * @property {string} areWrong
 *
 * @typedef {{signs: string[], classes: string[], thumbnails: Record<string, {places: string, levels: string}>}} Palettes
 * @typedef {{index: number, number: string, loss: string, isBias: boolean, slope: string, following: string, ends: string[], curve: string, marks: string}} Along
 * @typedef {{what: string, advice: string, since: number}} Finding
 *
 * @typedef {object} Reply
 * @property {string} [error]
 * @property {boolean} [isDisplaced]
 * @property {Settings} settings
 * @property {string[]} own  the parts of the run that come from the user's program
 * @property {string[]} [leftOut]  of the link, in sentences
 * @property {Frame} [frame]
 * @property {Finding[]} findings
 * @property {number | null} selected
 * @property {Layout} [layout]
 * @property {Palettes} [palettes]
 * @property {Along} [parameter]
 * @property {{title: string, story: Story}} [row]
 * @property {{script: string, model: string}} [export]
 *
 * @typedef {{do: string} & Record<string, unknown>} Message
 * @typedef {(message: Message) => unknown} Ask
 */

/** @param {string} packed */
export function bytes(packed) {
  const text = atob(packed);
  const unpacked = new Uint8Array(text.length);
  for (let at = 0; at < text.length; at++) unpacked[at] = text.charCodeAt(at);
  return unpacked;
}

/** @param {string} packed */
export function floats(packed) {
  return new Float32Array(bytes(packed).buffer);
}
