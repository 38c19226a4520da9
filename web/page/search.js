// What the search box means.

import { stateOf } from "./directives.js";

/** @import { Row } from "./types.js" */

/** kubectl's. */
const SHORT_NAMES = new Map(
  Object.entries({
    ConfigMap: "cm",
    CronJob: "cj",
    CustomResourceDefinition: "crd",
    DaemonSet: "ds",
    Deployment: "deploy",
    Endpoints: "ep",
    HorizontalPodAutoscaler: "hpa",
    Ingress: "ing",
    Namespace: "ns",
    Node: "no",
    PersistentVolumeClaim: "pvc",
    Pod: "po",
    PodDisruptionBudget: "pdb",
    ReplicaSet: "rs",
    ReplicationController: "rc",
    Service: "svc",
    ServiceAccount: "sa",
    StatefulSet: "sts",
  }),
);

/** @param {Row} row @param {string} word Such as `deploy`, `deployments` or `deployment.apps`. */
function isOfKind({ kind }, word) {
  const singular = kind.toLowerCase();
  const spellings = [singular, `${singular}s`, `${singular}es`, singular.replace(/y$/, "ies"), SHORT_NAMES.get(kind)];
  return spellings.includes(word.split(".")[0]);
}

/** @param {Row} row @param {string[]} words */
function hasWords(row, words) {
  const severities = row.directives?.map(({ severity }) => severity) ?? [];
  const facts = [`${row.kind}/${row.name}`, `${row.namespace}/${row.name}`, row.standing, row.status, row.plan, ...severities];
  const text = facts.join(" ").toLowerCase();
  return words.every((word) => {
    const [kind = "", name = ""] = word.split("/");
    if (!word.includes("/")) return text.includes(word) || isOfKind(row, word);
    return text.includes(word) || (isOfKind(row, kind) && row.name.toLowerCase().startsWith(name));
  });
}

/**
 * A search with `rule:`, `is:` or `standing:` is exact: the dependents of what it matches are not shown with it.
 * @param {string} search
 * @returns {{matches: (row: Row) => boolean, exact: boolean} | undefined} Nothing for an empty search.
 */
export function parseSearch(search) {
  /** @type {Record<string, string>} */
  const terms = {};
  /** @type {string[]} */
  const words = [];
  for (const word of search.toLowerCase().split(/\s+/).filter(Boolean)) {
    const [, name, value = ""] = /^(rule|is|standing):(.*)$/.exec(word) ?? [];
    if (name) terms[name] = value;
    else words.push(word);
  }
  const { rule, is, standing } = terms;
  /** @param {Row} row */
  const hasDirective = (row) => row.directives?.some((it) => (!rule || it.rule === rule) && (!is || stateOf(it) === is)) ?? false;
  /** @param {Row} row */
  const matches = (row) => (!standing || row.standing === standing) && (!(rule || is) || hasDirective(row)) && hasWords(row, words);
  return search.trim() ? { matches, exact: Boolean(rule || is || standing) } : undefined;
}
