// What `explain` prints, as elements.

import { button, make, pill, title } from "./dom.js";

/** @import { Comparison, Explanation, RuleVerdict } from "./types.js" */

const SILENT = ["passes", "guards", "off"];

/** @param {string} heading @param {(Node | false)[]} content */
const section = (heading, ...content) => make("section", {}, make("h3", {}, heading), ...content);

/** @param {RuleVerdict[]} verdicts */
function verdictList(verdicts) {
  const items = verdicts.map(({ rule, verdict, reason }) =>
    make("li", { class: "verdict" }, make("strong", {}, rule, pill(verdict)), make("p", {}, reason)),
  );
  return make("ul", {}, ...items);
}

/** @param {Comparison} comparison */
function template({ from, to, differences }) {
  const lead = differences.length ? `From ${title(from)} to ${title(to)}:` : `The same as that of ${title(to)}.`;
  const fields = differences.map((field) =>
    make(
      "div",
      { class: "difference" },
      make("code", {}, ...field.path.split(/(?=\.)/).flatMap((piece) => [make("wbr", {}), piece])),
      make("code", { "data-tone": "deleted" }, `- ${field.from ?? "(not set)"}`),
      make("code", { "data-tone": "current" }, `+ ${field.to ?? "(not set)"}`),
    ),
  );
  return section("Template", make("p", { class: "muted" }, lead), ...fields);
}

/** @param {Explanation} explanation @param {(uid: string) => void} select */
export function drawExplanation({ chain, evidence, template: comparison, rules }, select) {
  const owners = chain.map((entry, depth) => {
    const facts = [entry.revision === undefined ? entry.revisionHash : `rev ${entry.revision}`, entry.status, entry.age];
    const link = button({ class: "link" }, () => select(entry.uid), title(entry));
    const item = make("li", {}, link, make("small", {}, facts.filter(Boolean).join(" · ")));
    item.style.paddingLeft = `${Math.min(Math.max(depth - 1, 0), 6) * 14}px`;
    return item;
  });
  const silent = rules.filter(({ verdict }) => SILENT.includes(verdict));
  const speaking = rules.filter((rule) => !silent.includes(rule));
  const others = speaking.length ? `${silent.length} other rules leave it alone` : "Every rule leaves it alone";
  return [
    section("Rules", verdictList(speaking), make("details", {}, make("summary", {}, others), verdictList(silent))),
    section("Owners", make("ul", { class: "chain" }, ...owners)),
    ...(comparison ? [template(comparison)] : []),
    ...(evidence.length ? [section("Evidence", make("ul", { class: "facts" }, ...evidence.map((it) => make("li", {}, it))))] : []),
  ];
}
