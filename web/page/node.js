// One object's box in the graph.

import { findingsOf, isCritical, toneOf } from "./directives.js";
import { figure, make, pill, title } from "./dom.js";

/** @import { Placed } from "./layout.js" */
/** @import { Row } from "./types.js" */

/** @param {Row} row */
function planPill(row) {
  const [gravest] = findingsOf([row]);
  if (!gravest) return row.plan && pill("keeps", "keep");
  return isCritical(gravest.directive) ? pill("critical", gravest.directive.rule) : pill(toneOf(gravest.directive), gravest.brief);
}

/**
 * Pods differ in their last few characters, so a long name loses its middle.
 * @param {string} name
 */
const shortenable = (name) => [make("span", {}, name.slice(0, -6)), make("span", {}, name.slice(-6))];

/**
 * @param {Placed} placed
 * @param {string | undefined} event What a simulated deletion has done to it so far.
 */
export function drawNode({ row, folded }, event) {
  const status = { present: row.status, gone: "does not exist", unread: "not in the dump" }[row.presence];
  const revision = row.revision === undefined ? row.revisionHash : `rev ${row.revision}`;
  const unwell = row.kind === "Pod" && status !== "Ready";
  const facts = [
    row.kind === "ReplicaSet" && revision ? "RS" : row.kind,
    revision,
    unwell ? make("strong", {}, status) : status,
    row.otherOwners && "shared",
  ];
  const name = folded ? `${figure(folded)} more like these` : row.name;
  const label = [folded ? name : title(row), row.standing, revision, status, event ?? row.plan].filter(Boolean).join(", ");
  const attributes = {
    class: ["node", folded && "fold", unwell && "unwell", row.presence !== "present" && "missing"].filter(Boolean).join(" "),
    role: "treeitem",
    title: label,
    "aria-label": label,
    "aria-level": String(row.depth + 1),
    "aria-expanded": folded ? "false" : undefined,
    "data-tone": row.standing ?? "",
    "data-event": event,
  };
  return make(
    "div",
    attributes,
    make("span", { class: "name" }, ...(folded ? [make("span", {}, name)] : shortenable(name))),
    // The standing is never cut short, since the colour alone must not carry it.
    make("small", {}, make("span", {}, ...facts.flatMap((fact) => (fact ? [" · ", fact] : [])).slice(1)), row.standing && make("b", {}, `\u00a0· ${row.standing}`)),
    event ? pill(event) : planPill(row),
  );
}
