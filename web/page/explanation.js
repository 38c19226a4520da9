// What `explain` prints, as elements.

import { drawAdvice } from "./advice.js";
import { withTickBox } from "./coverage.js";
import { drawDifferences } from "./differences.js";
import { isCritical } from "./directives.js";
import { button, make, pill, title } from "./dom.js";

/** @import { Comparison, Explanation, Reference, RuleVerdict } from "./types.js" */

const SILENT = ["passes", "guards", "off"];

/** @param {string} heading @param {(Node | false)[]} content */
const section = (heading, ...content) => make("section", {}, make("h3", {}, heading), ...content);

/** @param {RuleVerdict} said */
const speaks = ({ verdict }) => !SILENT.includes(verdict);

/** @param {RuleVerdict} said @param {boolean} [critical] */
function card(said, critical) {
  const heading = make("strong", {}, said.rule, critical && pill("critical"), pill(said.verdict));
  return make("li", { class: critical ? "verdict critical" : "verdict" }, heading, ...drawAdvice(said));
}

/** @param {Explanation} explanation The rules that have something to say, those with a critical finding first. */
function spoken({ chain, rules }) {
  const critical = chain.at(-1)?.directives?.filter(isCritical) ?? [];
  /** @param {RuleVerdict} said */
  const grave = (said) => critical.some(({ rule, reason }) => rule === said.rule && said.reason.endsWith(reason));
  const speaking = rules.filter(speaks).sort((a, b) => Number(grave(b)) - Number(grave(a)));
  return make("ul", {}, ...speaking.map((said) => card(said, grave(said))));
}

/** @param {Explanation} explanation @param {boolean} throughOwner Whether a rule speaks of one of its owners. */
function whySilent({ chain, evidence, rules }, throughOwner) {
  const off = rules.filter(({ verdict }) => verdict === "off");
  const standing = chain.at(-1)?.standing;
  if (off.length === rules.length) return [`No rule looks at it: ${off[0]?.reason}.`];
  if (throughOwner) return ["No rule names it, but what happens to its owner bears on it."];
  const lead = standing === "unknown" ? "No rule touches it while its standing is unknown" : "No rule has a finding about it";
  const why = standing && evidence[0] ? [standing === "unknown" ? ": " : `. It is ${standing}: `, ...withTickBox(evidence[0])] : [];
  const turnedOff = off.length > 0 && make("small", {}, `Turned off: ${off.map(({ rule }) => rule).join(", ")}.`);
  return [lead, ...why, !(why.at(-1) instanceof Node) && ".", turnedOff];
}

/** @param {Comparison} comparison */
function template({ from, to, differences }) {
    if (!differences.length) return section("Template", make("p", { class: "muted" }, `The same as that of ${title(to)}.`));
  return section("Template", drawDifferences(differences, title(from), title(to)));
}

/**
 * @param {Explanation} explanation
 * @param {Explanation[]} above Those of its owners that a rule speaks of, the nearest first.
 * @param {(object: Reference) => void} select
 */
export function drawExplanation(explanation, above, select) {
  const { chain, evidence, template: comparison, rules } = explanation;
  const owners = chain.map((entry, depth) => {
    const facts = [entry.revision === undefined ? entry.revisionHash : `rev ${entry.revision}`, entry.status, entry.age];
    const link = button({ class: "link" }, () => select(entry), title(entry));
    const item = make("li", {}, link, make("small", {}, facts.filter(Boolean).join(" · ")));
    item.style.paddingLeft = `${Math.min(Math.max(depth - 1, 0), 6) * 14}px`;
    return item;
  });
  const silent = rules.filter((said) => !speaks(said));
  const own = rules.some(speaks) ? spoken(explanation) : make("p", { class: "outcome" }, ...whySilent(explanation, above.length > 0));
  const inherited = above.flatMap((owner) => [make("p", { class: "through" }, `Its owner ${title(owner.object)}`), spoken(owner)]);
  const others = make("summary", {}, `${silent.length} rules have nothing to say`);
  const facts = evidence.map((it) => make("li", {}, ...withTickBox(it)));
  return [
    section("Rules", own, ...inherited, make("details", {}, others, make("ul", {}, ...silent.map((said) => card(said))))),
    section("Owners", make("ul", { class: "chain" }, ...owners)),
    ...(comparison ? [template(comparison)] : []),
    ...(evidence.length ? [section("Evidence", make("ul", { class: "facts" }, ...facts))] : []),
  ];
}
