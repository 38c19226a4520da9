// Wires the parts together. Every judgement is the module's: the web UI only draws.

import { chosen, figure, find, make, messageOf, part, pill, printable, showError } from "./dom.js";
import { ask, coalesced } from "./engine.js";
import { drawExplanation } from "./explanation.js";
import { Graph } from "./graph.js";
import { SettingsForm } from "./settings.js";
import { Stepper } from "./simulation.js";
import { isTyping, offerSources } from "./sources.js";
import { showSummary } from "./summary.js";

/** @import { Source } from "./sources.js" */
/** @import { Row } from "./types.js" */

/** The slider's stops, in minutes. */
const STOPS = [0, 1, 2, 5, 10, 15, 30, 60, 120, 360, 720, 1440, 10_080];

const search = find("search", HTMLInputElement);
const namespace = find("namespace", HTMLSelectElement);
const complete = find("complete", HTMLInputElement);
const start = find("start", HTMLInputElement);
const later = find("later", HTMLInputElement);

/** @type {SettingsForm | undefined} */
let settings;
/** @type {Row | undefined} */
let selected;
/** The name of a dump that has been read and not yet judged. */
let fresh = "";

const graph = new Graph(part("graph"), (row) => {
  selected = row;
  part("explanation").scrollTo(0, 0);
  void inspect();
});
const stepper = new Stepper((events) => graph.showEvents(events));

const inspect = coalesced(async () => {
  const row = selected;
  const simulating = chosen("view") === "simulate";
  part("hint").hidden = Boolean(row);
  part("selected").hidden = !row;
  part("simulation").hidden = !simulating;
  part("explanation").hidden = simulating;
  if (!row || !simulating) stepper.clear();
  if (!row) return;

  part("subject").replaceChildren(
    make("small", {}, row.kind, row.namespace && ` in ${row.namespace}`),
    make("h2", {}, row.name, row.standing && pill(row.standing)),
  );
  try {
    if (simulating) stepper.show(await ask("simulate", row.id, chosen("cascade")));
    else part("explanation").replaceChildren(...drawExplanation(await ask("explain", row.id), selectOwner));
  } catch (error) {
    stepper.clear();
    part(simulating ? "steps" : "explanation").replaceChildren(make("p", { class: "notice" }, messageOf(error)));
  }
});

/** @param {string} uid The link that was used is about to be replaced, so the keyboard goes to the graph. */
function selectOwner(uid) {
  graph.select(uid);
  part("graph").focus();
}

const judge = coalesced(async () => {
  const minutes = STOPS[later.valueAsNumber] ?? 0;
  const passed = minutes < 60 ? `${minutes}m` : minutes < 1440 ? `${minutes / 60}h` : `${minutes / 1440}d`;
  later.ariaValueText = part("elapsed").textContent = minutes ? `${passed} later` : "at the start";
  const name = fresh;
  try {
    const rows = await ask("judge", settings?.text ?? "", complete.checked, start.value.trim(), minutes * 60);
    if (name) describe(name, rows);
    graph.show(rows);
    showSummary(rows, (words) => {
      search.value = search.value === words ? "" : words;
      filter();
    });
    showError(part("invalid"));
    selected = rows.find(({ id }) => id === selected?.id);
    await inspect();
  } catch (error) {
    showError(part("invalid"), error);
  }
});

/** @param {string} name @param {Row[]} rows */
function describe(name, rows) {
  const namespaces = [...new Set(rows.map((row) => row.namespace))].filter(Boolean).sort();
  const objects = new Set(rows.filter((row) => row.presence === "present").map((row) => row.id)).size;
  namespace.replaceChildren(new Option("All namespaces", ""), ...namespaces.map((it) => new Option(printable(it), it)));
  part("source").textContent = printable(`${name} · ${figure(objects)} ${objects === 1 ? "object" : "objects"}`);
  fresh = "";
}

/** @param {Source} source */
async function open({ name, read, takenAt }) {
  const before = part("source").textContent;
  part("source").textContent = printable(`Reading ${name}…`);
  try {
    await ask("load", await read());
  } catch (error) {
    part("source").textContent = before;
    return showError(part("error"), error);
  }
  showError(part("error"));
  part("source").textContent = printable(name);
  if (!takenAt) find("examples", HTMLSelectElement).value = "";
  [fresh, selected] = [name, undefined];
  start.value = takenAt ?? new Date().toISOString().replace(/\.\d+/, "");
  complete.checked = Boolean(takenAt);
  later.value = "0";
  search.value = "";
  graph.reset();
  await judge();
  part("welcome").hidden = true;
  part("workspace").hidden = false;
}

const filter = () => graph.filter(search.value, namespace.value);

later.max = String(STOPS.length - 1);
for (const input of [later, complete]) input.addEventListener("input", judge);
start.addEventListener("change", judge);
for (const input of [search, namespace]) input.addEventListener("input", filter);
part("selected").addEventListener("change", inspect);
part("dismiss").addEventListener("click", () => showError(part("error")));
part("theme").addEventListener("click", () => {
  const { style } = document.documentElement;
  const dark = style.colorScheme ? style.colorScheme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  style.colorScheme = dark ? "light" : "dark";
});
addEventListener("keydown", (event) => {
  if (event.key !== "/" || isTyping(event.target)) return;
  event.preventDefault();
  search.focus();
});
offerSources(open);

try {
  settings = new SettingsForm(await ask("rules"), judge);
} catch (error) {
  showError(part("error"), error);
}
