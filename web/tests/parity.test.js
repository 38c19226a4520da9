// The web UI's answers are the terminal's, for every dump and settings file in the repository.

import assert from "node:assert/strict";
import { mkdtempSync, readFileSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after } from "node:test";

import { inRepository, onPage } from "./browser.js";
import { FIELD_NOW, dumpText, terminal } from "./steps.js";

/** @import { Page } from "playwright-core" */
/** @import { Judgement } from "../page/types.js" */
/** @typedef {{files: string[], now: string}} Dump */

const scratch = mkdtempSync(join(tmpdir(), "revkeeper-web-"));
after(() => rmSync(scratch, { recursive: true }));

/** @param {string} path */
const read = (path) => readFileSync(path, "utf8");
/** @param {string} directory */
const filesUnder = (directory) =>
  readdirSync(inRepository(directory), { recursive: true, encoding: "utf8" })
    .filter((name) => /\.\w+$/.test(name) && !name.endsWith("expected.json"))
    .map((name) => inRepository(`${directory}/${name}`));

/** @type {Dump[]} */
const DUMPS = filesUnder("tests/dumps").map((file) => ({ files: [file], now: FIELD_NOW }));
/** @type {Dump[]} Each with its logs, if it has any. */
const CAUSES = ["tests/causes/field", "tests/causes/played"].flatMap((directory) =>
  Object.entries(JSON.parse(read(inRepository(`${directory}/expected.json`)))).map(([name, { now }]) => ({
    files: filesUnder(directory).filter((file) => file.includes(`/${name}.`)),
    now,
  })),
);
const SETTINGS = [
  read(inRepository("fuzz/inputs/settings/seed.yaml")),
  ...filesUnder("docs").flatMap((file) => read(file).match(/(?<=```yaml\n)(?:excludeNamespaces|rules|overrides):[^`]*/g) ?? []),
];

/** @param {string} name @param {string} text */
function saved(name, text) {
  writeFileSync(join(scratch, name), text);
  return join(scratch, name);
}

/**
 * Asks the page's own worker.
 * @param {Page} page @param {Dump} dump @param {string} settings @param {boolean} complete
 * @returns {Promise<Judgement | string>} The message, if the dump or the settings are refused.
 */
function judge(page, { files, now }, settings, complete) {
  const texts = files.map((name) => ({ name, text: read(name) }));
  return page.evaluate(async ({ texts, settings, complete, now }) => {
    /** @type {typeof import("../page/engine.js")} */
    const { ask } = await import(new URL("engine.js", location.href).href);
    const loaded = ask("load", texts.map(({ name, text }) => ({ name, content: new Blob([text]) })));
    return loaded.then(() => ask("judge", settings, complete, now, 0)).catch((error) => error.message);
  }, { texts, settings, complete, now });
}

/** @param {unknown} answer @param {string[]} keys To leave out at any depth, as are the lines that the page draws. */
const without = (answer, keys) =>
  JSON.parse(JSON.stringify(answer), function (key, value) {
    return keys.includes(key) || (key === "lines" && "code" in this) ? undefined : value;
  });

/** @param {{id?: string}[]} directives Each once, and without the premises, which the page neither checks nor shows. */
const byId = (directives) => new Map(directives.map((it) => [it.id, without(it, ["restsOn"])]));

/** @param {Page} page @param {Dump} dump @param {string} settings @param {boolean} complete */
async function compare(page, dump, settings, complete) {
  const flags = ["-f", ...dump.files, "--now", dump.now, "--settings", saved("settings.yaml", settings), ...(complete ? ["--complete"] : [])];
  const label = `${dump.files[0]} under ${settings || "the defaults"}`;
  const [judged, tree] = [await judge(page, dump, settings, complete), terminal(["tree", ...flags, "-o", "json"])];
  if (typeof judged === "string") {
    assert.ok(tree.status === 2 && tree.stderr.includes(judged), `${label}: ${judged}, but ${tree.stderr}`);
    return judged;
  }
  const drawn = ["id", "standsFor", "directives"];
  assert.deepEqual(without(judged.rows, drawn), without(JSON.parse(tree.stdout).objects, drawn), label);
  const { directives } = JSON.parse(terminal(["scan", ...flags, "-o", "json"]).stdout);
  assert.deepEqual(byId(judged.rows.flatMap((row) => row.directives ?? [])), byId(directives), label);

  const { workloads, jobs = [] } = JSON.parse(terminal(["status", ...flags, "-o", "json"]).stdout);
  const held = [...workloads, ...jobs].filter((it) => it.obstacle).map(({ target, job, obstacle }) => ({ target: job ?? target, obstacle }));
  assert.deepEqual(without(judged.obstacles, []), held, label);

  const { stdout, stderr } = terminal(["scan", ...flags]);
  const said = `${stdout} ${stderr}`.replace(/\s+/g, " ");
  for (const note of judged.notes) assert.ok(said.includes(note), `${label}: only the page says ${note}`);
  for (const words of ["Passed over", "Not judged"]) {
    assert.equal(judged.notes.join().includes(words), said.includes(words), `${label}: ${words}`);
  }
  return judged;
}

onPage("every dump gets the terminal's plan, causes and notes", async (page) => {
  assert.ok(DUMPS.length > 40 && CAUSES.length > 100);
  for (const dump of [...DUMPS, ...CAUSES]) await compare(page, dump, "", true);
  for (const dump of DUMPS) await compare(page, dump, "", false);
});

onPage("and so it does under every settings file", async (page) => {
  assert.ok(SETTINGS.length > 3);
  for (const settings of SETTINGS) for (const dump of DUMPS) await compare(page, dump, settings, true);
});

onPage("a window opens in its own time zone, and a misspelt zone is refused", async (page) => {
  const waiting = JSON.parse(dumpText("field/empty-string-in-template.json"));
  const { metadata } = waiting.items[0];
  metadata.annotations["revkeeper/on-config-change"] = "evict";
  metadata.labels = { "revkeeper/config-before": "1780000000", "revkeeper/config-restart": "1780000000", "revkeeper/config-waiting": "1780000000.0" };
  const dump = { files: [saved("waiting.json", JSON.stringify(waiting))], now: FIELD_NOW };
  /** @param {string} zone */
  const under = async (zone) => JSON.stringify(await compare(page, dump, `rules: {config-change: {window: {from: "18:00", to: "19:00", timeZone: ${zone}}}}`, true));
  assert.doesNotMatch(await under("Europe/Berlin"), /window is closed/);
  assert.match(await under("Europe/London"), /window is closed/);
  assert.match(await under("Europe/Berln"), /^".*Europe\/Berln/);
});
