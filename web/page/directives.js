// How directives are named, coloured and ordered.

/** @import { Directive, Row } from "./types.js" */

/** @typedef {{row: Row, directive: Directive, brief: string}} Finding */

/** @param {Directive} directive The write that is due, or else `waiting` or `reported`. */
export const stateOf = ({ action, notBefore }) => (action !== "report" ? action : notBefore ? "waiting" : "reported");

/** @param {Directive} directive One that still waits may yet come to nothing. */
export const isCritical = ({ severity, notBefore }) => severity === "critical" && !notBefore;

/** @param {Directive} directive */
export const toneOf = ({ action, notBefore }) => (action !== "report" ? "acts" : notBefore ? "waits" : "reports");

/** @param {Directive} directive */
const rank = (directive) => (directive.notBefore ? 3 : 0) + ["critical", "warning", "info"].indexOf(directive.severity ?? "warning");

/**
 * The gravest first, and those that wait last.
 * @param {Row[]} rows Each object once.
 * @returns {Finding[]}
 */
export function findingsOf(rows) {
  const findings = rows.flatMap((row) => {
    // The plan has a phrase for each directive, in their order: `delete in 4m (dead-pod), report (misplaced-key)`.
    const briefs = row.plan?.split(/ \([^)]*\)(?:, )?/) ?? [];
    return (row.directives ?? []).map((directive, at) => ({ row, directive, brief: briefs[at] ?? directive.action }));
  });
  return findings.sort((a, b) => rank(a.directive) - rank(b.directive));
}
