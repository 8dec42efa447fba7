// The types of a replay, which is all that page.py works out about one run of a script.

/**
 * @import { Pair, Story } from "../page/story.js"
 *
 * @typedef {[file: number, firstLine: number, lastLine: number]} Place  where a statement is
 * @typedef {{name: string, lines: [text: string, colour: string][][]}} File
 *
 * @typedef {object} Graph
 * @property {Story | null} story
 * @property {string} problem  why it has no story
 * @property {boolean} hasBackward
 * @property {(Place | null)[]} places  the statement that made each node
 *
 * @typedef {object} ReplayStep
 * @property {"start" | "line" | "operation" | "seed" | "rule" | "zeroing" | "update" | "gap" | "end" | "error"} kind
 * @property {Place | null} place  the statement that is running
 * @property {number} visit  the same for all the steps of one run of a line
 * @property {number | null} turn  of the training loop, from 0
 * @property {number | null} graph  the index of the graph that is shown
 * @property {number} made  how many of that graph's nodes exist
 * @property {boolean} hasGoneBackward  whether that graph's backward pass is over
 * @property {number} table  the index of its table of variables
 * @property {number} printed  the length of what has been printed
 * @property {number} [node]  the node that it is about
 * @property {number} [rule]  in a backward pass, how many rules have run
 * @property {[data: string, gradient: string]} [numbers]  what a zeroing or an update leaves in its node
 * @property {string} [title]  only for a step that the story does not tell
 * @property {string[]} [lines]
 *
 * @typedef {{count: number, lines: Pair[][], kept: {turn: number, at: Pair, loss: string}[]}} Curve
 * @typedef {{place: Place, title: string, text: string}} Mistake
 *
 * @typedef {object} Replay
 * @property {File[]} files  the script, and then the modules beside it
 * @property {Graph[]} graphs
 * @property {ReplayStep[]} steps
 * @property {string[][]} rows  each is a heading; a name and a text; or a name, a number and a gradient
 * @property {number[][]} tables  each lists rows
 * @property {string} printed
 * @property {Curve | null} curve
 * @property {Mistake[]} mistakes
 * @property {string[]} notes  on what the replay leaves out
 */

/**
 * Whether a statement covers this line of this file.
 * @param {Place | null | undefined} place
 * @param {number} file
 * @param {number} line
 */
export function covers(place, file, line) {
  return Boolean(place && place[0] === file && place[1] <= line && line <= place[2]);
}
