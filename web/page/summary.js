// The plan's totals and the legend. Each line is a way into the search.

import { isCritical, stateOf, toneOf } from "./directives.js";
import { button, figure, make, part, pill } from "./dom.js";

/** @import { Finding } from "./directives.js" */
/** @import { Row } from "./types.js" */

const STANDINGS = {
  current: "It has the workload's template",
  outgoing: "Not current, but the workload may still need it",
  retired: "Replaced, and the Deployment is complete without it",
  orphaned: "Made by a Deployment, and now without a controller",
  dangling: "Every owner is gone",
  unknown: "The evidence is missing or conflicts, so it is not touched",
  foreign: "Not a workload's",
};
const TOTALS = { acts: "due now", waits: "waiting", reports: "reported" };

/**
 * @param {Row[] | undefined} objects None if nothing was judged.
 * @param {Finding[]} findings The gravest first.
 * @param {(words: string) => void} search
 */
export function showSummary(objects, findings, search) {
  if (!objects) return ["plan", "legend"].forEach((id) => part(id).replaceChildren());
  const directives = findings.map(({ directive }) => directive);

  const totals = Object.entries(TOTALS).map(([tone, label]) => {
    const number = directives.filter((directive) => toneOf(directive) === tone).length;
    return make("p", { "data-tone": number ? tone : "" }, make("strong", {}, figure(number)), ` ${label}`);
  });
  const groups = Map.groupBy(directives, (directive) => `rule:${directive.rule} is:${stateOf(directive)}`);
  const lines = [...groups].flatMap(([words, [first, ...more]]) => {
    if (!first) return [];
    const tone = toneOf(first);
    const label = `${figure(more.length + 1)} ${tone === "acts" ? `to ${first.action}` : TOTALS[tone]}`;
    return button({ class: "finding" }, () => search(words), first.rule, pill(isCritical(first) ? "critical" : tone, label));
  });
  part("plan").replaceChildren(make("div", { class: "totals" }, ...totals), ...lines);

  const legend = Object.entries(STANDINGS).map(([standing, meaning]) => {
    const number = make("span", { class: "muted" }, figure(objects.filter((row) => row.standing === standing).length));
    return make("li", {}, button({ "data-tone": standing, title: meaning }, () => search(`standing:${standing}`), standing, number));
  });
  part("legend").replaceChildren(...legend);
}
