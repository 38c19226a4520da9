// Which rows are shown, and where. An owner is level with its first dependent, and every leaf has a line to itself.
// Where that is too wide, every row has a line to itself and is indented under its owner.

import { parseSearch } from "./search.js";

/** @import { Row } from "./types.js" */

export const NODE_HEIGHT = 44;
const LINE = 57;
const HEADING = 38;
const BETWEEN_TREES = 6;

/**
 * @typedef {object} Placed
 * @property {Row} row
 * @property {string} key The same from one judgement to the next. A shared object has one for each owner.
 * @property {number} y
 * @property {Placed} [parent]
 * @property {boolean} matches Whether the search found it, rather than an owner or a dependent.
 * @property {number} [lastChildY]
 * @property {number} [folded] How many pods it stands for, if it is a fold.
 *
 * @typedef {{nodes: Placed[], headings: {namespace: string, y: number}[], height: number, columns: number}} Layout
 * @typedef {{search: string, namespace: string, unfolded: Set<string>}} Filter
 */

/** @param {Row} row */
export const keyOf = (row) => `${row.parent}/${row.id}`;

/**
 * For each row: whether it matches, is above a match or is below one.
 * @param {Row[]} rows
 * @param {Filter} filter
 */
function relevance(rows, { search, namespace }) {
  const query = parseSearch(search);
  /** @type {("match" | "above" | "below" | undefined)[]} */
  const found = [];
  /** @type {number[]} */
  const path = [];
  rows.forEach((row, at) => {
    path.length = row.depth;
    const above = found[path.at(-1) ?? -1];
    if (!namespace || row.namespace === namespace) {
      if (!query || (!query.exact && (above === "match" || above === "below"))) found[at] = "below";
      else if (query.matches(row)) found[at] = "match";
    }
    if (found[at]) for (const owner of path) found[owner] ??= "above";
    path.push(at);
  });
  return found;
}

/**
 * @param {Row[]} rows
 * @param {Filter} filter
 * @param {boolean} indented
 * @returns {Layout}
 */
export function layOut(rows, filter, indented) {
  const found = relevance(rows, filter);
  /** @type {Layout} */
  const layout = { nodes: [], headings: [], height: 0, columns: 1 };
  /** @type {Placed[]} */
  const path = [];
  let y = 0;
  for (let at = 0; at < rows.length; at++) {
    const row = rows[at];
    if (!row || !found[at]) continue;
    const previous = layout.nodes.at(-1);
    if (previous && (indented || row.depth <= previous.row.depth)) y += LINE + (row.depth ? 0 : BETWEEN_TREES);
    if (row.depth === 0 && row.namespace !== layout.headings.at(-1)?.namespace) {
      layout.headings.push({ namespace: row.namespace, y: y + 4 });
      y += HEADING;
    }
    /** @type {Placed} */
    const placed = { row, key: keyOf(row), y, parent: path[row.depth - 1], matches: found[at] === "match" };
    // A search that picks some pods out of a run shows just those.
    const run = row.standsFor ?? 0;
    if (run && !filter.unfolded.has(placed.key) && rows.slice(at, at + run).every((_, more) => found[at + more])) {
      placed.folded = run;
      at += run - 1;
    }
    if (placed.parent) placed.parent.lastChildY = y;
    path[row.depth] = placed;
    layout.nodes.push(placed);
    layout.columns = Math.max(layout.columns, row.depth + 1);
  }
  layout.height = y + LINE + 10;
  return layout;
}
