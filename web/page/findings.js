// Every finding in the dump, the gravest first, and then what else `status` names and what was not judged.

import { drawAdvice, drawObstacle } from "./advice.js";
import { isCritical, toneOf } from "./directives.js";
import { button, figure, make, part, pill, title } from "./dom.js";

/** @import { Finding } from "./directives.js" */
/** @import { Held, Judgement, Row } from "./types.js" */

/** How many are drawn at a time. */
const BATCH = 25;

/** @param {Finding} finding @param {(row: Row) => void} select */
function card({ row, directive, brief }, select) {
  const critical = isCritical(directive);
  return make(
    "li",
    { class: critical ? "verdict critical" : "verdict" },
    make("strong", {}, directive.rule, critical && pill("critical"), (!critical || brief !== "report") && pill(toneOf(directive), brief)),
    make("p", { class: "target" }, button({ class: "link" }, () => select(row), title(row)), row.namespace && ` in ${row.namespace}`),
    ...drawAdvice(directive),
  );
}

/** @param {Held} held @param {Row[]} rows @param {(row: Row) => void} select */
function heldCard({ target, obstacle }, rows, select) {
  const row = rows.find(({ uid }) => uid === target.uid);
  const name = row ? button({ class: "link" }, () => select(row), title(target)) : title(target);
  const heading = make("strong", {}, "status");
  return make("li", { class: "verdict held" }, heading, make("p", { class: "target" }, name, ` in ${target.namespace}`), ...drawObstacle(obstacle));
}

/**
 * @param {(Judgement & {findings: Finding[]}) | undefined} judged
 * @param {string} namespace Empty for all.
 * @param {(row: Row) => void} select
 */
export function showFindings(judged, namespace, select) {
  const findings = judged?.findings.filter(({ row }) => !namespace || row.namespace === namespace) ?? [];
  const critical = findings.filter(({ directive }) => isCritical(directive)).length;
  for (const badge of document.querySelectorAll(".alarm")) {
    badge.replaceChildren(critical ? pill("critical", `${figure(critical)} critical`) : "");
  }
    if (!judged) return part("findings").replaceChildren();

  const told = new Set(findings.map(({ row, directive }) => `${row.uid} ${directive.diagnosis?.cause}`));
  const held = judged.obstacles.filter(({ target, obstacle }) => (!namespace || target.namespace === namespace) && !told.has(`${target.uid} ${obstacle.cause}`));
  const cards = [...findings.map((it) => () => card(it, select)), ...held.map((it) => () => heldCard(it, judged.rows, select))];
  const list = make("ul", {});
  const extend = () => {
    const drawn = list.childElementCount;
    list.append(...cards.slice(drawn, drawn + BATCH).map((draw) => draw()));
    more.hidden = list.childElementCount === cards.length;
    more.textContent = `Show more (${figure(cards.length - list.childElementCount)} left)`;
  };
  const more = button({}, extend);
  extend();
  const none = make("p", {}, `No rule has a finding${namespace && ` in ${namespace}`}${judged.notes.length ? " about what was judged" : ""}.`);
  part("findings").replaceChildren(cards.length ? list : none, more, ...judged.notes.map((note) => make("p", { class: "notice" }, note)));
}
