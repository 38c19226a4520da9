// The fields in which two templates differ, side by side.

import { make } from "./dom.js";

/** @import { Difference } from "./types.js" */

/** @param {Difference[]} differences @param {string} before @param {string} after The headings of the two sides. */
export function drawDifferences(differences, before, after) {
  /** @param {?string} value @param {string} tone */
  const side = (value, tone) => make("code", { "data-tone": value === null ? "" : tone }, value ?? "(not set)");
  const fields = differences.flatMap(({ path, from, to }) => [
    make("code", { class: "path" }, ...path.split(/(?=\.)/).flatMap((piece) => [make("wbr", {}), piece])),
    side(from, "deleted"),
    side(to, "current"),
  ]);
  return make("div", { class: "difference" }, make("small", {}, before), make("small", {}, after), ...fields);
}
