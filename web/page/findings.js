// Every finding in the dump, the gravest first.

import { drawAdvice } from "./advice.js";
import { isCritical, toneOf } from "./directives.js";
import { button, figure, make, part, pill, title } from "./dom.js";

/** @import { Finding } from "./directives.js" */
/** @import { Row } from "./types.js" */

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

/** @param {Finding[] | undefined} findings None if nothing was judged. @param {(row: Row) => void} select */
export function showFindings(findings, select) {
  const critical = findings?.filter(({ directive }) => isCritical(directive)).length;
  for (const badge of document.querySelectorAll(".alarm")) {
    badge.replaceChildren(critical ? pill("critical", `${figure(critical)} critical`) : "");
  }
  if (!findings) return part("findings").replaceChildren();

  const list = make("ul", {});
  const extend = () => {
    const drawn = list.childElementCount;
    list.append(...findings.slice(drawn, drawn + BATCH).map((finding) => card(finding, select)));
    more.hidden = list.childElementCount === findings.length;
    more.textContent = `Show more (${figure(findings.length - list.childElementCount)} left)`;
  };
  const more = button({}, extend);
  extend();
  part("findings").replaceChildren(findings.length ? list : make("p", {}, "No rule has a finding."), more);
}
