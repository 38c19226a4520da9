// Wires the parts together. Every judgement is the module's: the web UI only draws.

import { showCoverage } from "./coverage.js";
import { findingsOf } from "./directives.js";
import { figure, find, messageOf, part, printable, showError } from "./dom.js";
import { ask, coalesced } from "./engine.js";
import { showFindings } from "./findings.js";
import { Graph } from "./graph.js";
import { Inspector } from "./inspector.js";
import { parseSearch } from "./search.js";
import { SettingsForm } from "./settings.js";
import { isTyping, offerSources } from "./sources.js";
import { showSummary } from "./summary.js";

/** @import { Source } from "./sources.js" */
/** @import { Finding } from "./directives.js" */
/** @import { Judgement, Row } from "./types.js" */

/** The slider's stops, in minutes. */
const STOPS = [0, 1, 2, 5, 10, 15, 30, 60, 120, 360, 720, 1440, 10_080];

const THEME_KEY = "revkeeper-theme";

const search = find("search", HTMLInputElement);
const namespace = find("namespace", HTMLSelectElement);
const complete = find("complete", HTMLInputElement);
const start = find("start", HTMLInputElement);
const later = find("later", HTMLInputElement);

/** @type {SettingsForm | undefined} */
let settings;
/** @type {{source: Source, objects?: number} | undefined} The dump that the worker has. It is counted once judged. */
let dump;
/** @type {Source | undefined} The one that was last asked for, until it has been read. */
let reading;
/** @type {(Judgement & {findings: Finding[], objects: Row[]}) | undefined} */
let shown;

const graph = new Graph(part("graph"), (row) => {
  inspector.select(row);
  find("details-tab", HTMLInputElement).checked = true;
});
const inspector = new Inspector(graph, goTo);

/** @param {Row} row The link that was used is about to go, so the keyboard goes to the graph. */
function goTo(row) {
  // Or a finding's link would open a command that deletes its object, where the fix should be.
  find("explain-tab", HTMLInputElement).checked = true;
  if (!graph.select(row)) {
    searchFor("");
    graph.select(row);
  }
  part("graph").focus();
}

function filter() {
  graph.filter(search.value, namespace.value);
  showFindings(shown, namespace.value, goTo);
}

function selectOnlyMatch() {
  const matches = parseSearch(search.value)?.matches ?? (() => false);
  const [only, other] = shown?.objects.filter((row) => matches(row) && (!namespace.value || row.namespace === namespace.value)) ?? [];
  if (only && !other) goTo(only);
}

/** @param {string} words In all namespaces, which is what the plan and the legend count. */
function searchFor(words) {
  [search.value, namespace.value] = [words, ""];
  filter();
}

function showSource() {
  const objects = dump?.objects;
  const size = objects === undefined ? "" : ` · ${figure(objects)} ${objects === 1 ? "object" : "objects"}`;
  const named = reading ?? dump?.source;
  part("source").textContent = printable(reading ? `Reading ${reading.name}…` : (named?.name ?? "") + size);
  find("examples", HTMLSelectElement).value = named?.takenAt ? named.name : "";
  part("workspace").classList.toggle("reading", Boolean(reading));
}

/** @param {Judgement | undefined} judgement None clears every answer. */
function show(judgement) {
  const rows = judgement?.rows;
  const objects = rows && [...new Map(rows.map((row) => [row.id, row])).values()];
  const findings = objects && findingsOf(objects);
  shown = judgement && objects && findings && { ...judgement, findings, objects };
  graph.show(rows);
  inspector.update(rows ?? []);
  showFindings(shown, dump?.objects === undefined ? "" : namespace.value, goTo);
  showSummary(objects, findings ?? [], (words) => searchFor(search.value === words ? "" : words));
  showCoverage(objects ?? [], complete.checked);
  if (!dump || dump.objects !== undefined) return;

  const namespaces = [...new Set(objects?.map((row) => row.namespace))].filter(Boolean).sort();
  namespace.replaceChildren(new Option("All namespaces", ""), ...namespaces.map((it) => new Option(printable(it), it)));
  dump.objects = objects?.filter((row) => row.presence === "present").length;
  showSource();
}

const judge = coalesced(async () => {
  const minutes = STOPS[later.valueAsNumber] ?? 0;
  const passed = minutes < 60 ? `${minutes}m` : minutes < 1440 ? `${minutes / 60}h` : `${minutes / 1440}d`;
  later.ariaValueText = part("elapsed").textContent = minutes ? `${passed} later` : "at the start";
  const judged = dump;
  try {
    const judgement = await ask("judge", settings?.text ?? "", complete.checked, start.value.trim(), minutes * 60);
    if (judged !== dump) return;
    showError(part("invalid"));
    show(judgement);
  } catch (error) {
    if (judged === dump) showError(part("invalid"), error);
  }
});

/**
 * Of sources that are opened in quick succession, the last one counts.
 * @param {Source} source
 * @returns {Promise<string | undefined>} What is wrong with it.
 */
async function open(source) {
  reading = source;
  showError(part("error"));
  showSource();
  try {
    const dumps = await source.read();
    if (reading !== source) return undefined;
    await ask("load", dumps);
    adopt(source);
    return undefined;
  } catch (error) {
    return reading === source ? messageOf(error) : undefined;
  } finally {
    if (reading === source) reading = undefined;
    showSource();
  }
}

/** @param {Source} source The worker has just replaced its dump with this one, so nothing of the last may stay. */
function adopt(source) {
  dump = { source };
  start.value = source.takenAt ?? new Date().toISOString().replace(/\.\d+/, "");
  complete.checked = Boolean(source.takenAt);
  later.value = "0";
  search.value = "";
  graph.reset();
  show(undefined);
  showError(part("invalid"));
  find("details-tab", HTMLInputElement).checked = true;
  part("welcome").hidden = true;
  part("workspace").hidden = false;
  void judge();
}

later.max = String(STOPS.length - 1);
for (const input of [later, complete]) input.addEventListener("input", judge);
start.addEventListener("change", judge);
for (const input of [search, namespace]) input.addEventListener("input", filter);
search.addEventListener("keydown", ({ key }) => key === "Enter" && selectOnlyMatch());
part("deselect").addEventListener("click", () => {
  graph.deselect();
  inspector.select(undefined);
  part("overview").focus();
});
part("dismiss").addEventListener("click", () => showError(part("error")));
part("theme").addEventListener("click", () => {
  const { style } = document.documentElement;
  const dark = style.colorScheme ? style.colorScheme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  style.colorScheme = dark ? "light" : "dark";
  localStorage.setItem(THEME_KEY, style.colorScheme);
});
addEventListener("keydown", (event) => {
  if (event.key !== "/" || isTyping(event.target)) return;
  event.preventDefault();
  search.focus();
});
offerSources(open);
try {
  document.documentElement.style.colorScheme = localStorage.getItem(THEME_KEY) ?? "";
} catch {
  // A browser can be set to keep nothing for any site. The theme is then the system's.
}

try {
  settings = new SettingsForm(await ask("rules"), judge);
} catch (error) {
  showError(part("error"), error);
}
