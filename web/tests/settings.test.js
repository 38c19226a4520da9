// The settings form, and the file behind it.

import assert from "node:assert/strict";

import { onPage } from "./browser.js";
import { DEAD, FIELD_NOW, dumpText, node, openDump, openShop, settled, shows } from "./steps.js";

/** @import { Page } from "playwright-core" */

/** @param {Page} page @param {string} file @param {string} expected What it is once dead-pod is set to report. */
async function changeMode(page, file, expected) {
  await page.fill("#document", file);
  await settled(page);
  await page.getByLabel("dead-pod mode").selectOption("report");
  await settled(page);
  assert.equal(await page.inputValue("#document"), expected);
}

onPage("a change in the form leaves the rest of the file as it was written", async (page) => {
  await openShop(page);
  await page.getByText("As a file").click();
  // Each has the text that the change adds between « and », and the text that it removes between ‹ and ›.
  const files = [
    "# Ours\nexcludeNamespaces: [a]\nrules:\n«  dead-pod:\n    mode: report\n»  retired-pod: {mode: report} # for now\n",
    "rules:\n    wrong-owner:\n        mode: enforce\n    dead-pod:\n        mode: ‹enforce›«report» # mode: off\n",
    "rules:\n    dead-pod:\n«        mode: report\n»        after: 2h\n",
    "rules:\n  replicaset-storm: {collisions: 9}\n  dead-pod: {«mode: report, »after: 2h}\n",
    '{"rules": {«"dead-pod": {"mode": "report"}, »"current-delete": {"mode": "enforce"}}}\n',
    "excludeNamespaces: []\n«rules:\n  dead-pod:\n    mode: report\n»",
    "{«rules: {dead-pod: {mode: report}}»}\n",
  ];
  for (const file of files) {
    await changeMode(page, file.replace(/«[^»]*»|[‹›]/g, ""), file.replace(/‹[^›]*›|[«»]/g, ""));
    await node(page, DEAD, "would delete").waitFor();
  }

  const anew = { rules: { "dead-pod": { after: "2h", mode: "report" }, "orphan-pod": { after: "2h" } } };
  await changeMode(page, "rules:\n  orphan-pod: &slow {after: 2h}\n  dead-pod: *slow\n", `${JSON.stringify(anew, undefined, 2)}\n`);
});

onPage("a file with a mistake survives a change in the form", async (page) => {
  await openShop(page);
  await page.getByText("As a file").click();
  await changeMode(page, "rules:\n  dead-pod: {aftr: 5m}", "rules:\n  dead-pod: {mode: report, aftr: 5m}\n");
  await shows(page, "#invalid", "line 2, column 28: rules.dead-pod.aftr: unknown key; did you mean after?");

  for (const broken of ["rules:\n  dead-pod: {after: 5m\n", "rules: [dead-pod]\n"]) {
    await page.getByRole("button", { name: "Reset" }).click();
    await changeMode(page, broken, broken);
    await shows(page, "#unwritten", "The form cannot change the file");
  }
  await page.getByRole("button", { name: "Reset" }).click();
  await page.locator("#unwritten").waitFor({ state: "hidden" });
  assert.equal(await page.getByLabel("dead-pod mode").inputValue(), "enforce");
});

onPage("every field of the form makes a setting that the policy takes", async (page) => {
  await openShop(page);
  for (const summary of await page.locator(".rule summary").all()) await summary.click();
  for (const mode of await page.locator("#rules select").all()) await mode.selectOption("off");
  for (const flag of await page.locator("#rules [type=checkbox]").all()) await flag.click();
  for (const input of await page.locator("#rules input:not([type])").all()) {
    await input.fill((await input.inputValue()).replace(/^\d+/, "7"));
  }
  await settled(page);
  const file = await page.inputValue("#document");
  assert.equal(await page.isVisible("#invalid"), false);
  assert.equal(file.match(/^ {4}\w+: /gm)?.length, await page.locator("#rules :is(select, input)").count());
  for (const rule of ["failing-revision", "blocking-pod", "outdated-pods", "missing-config", "misplaced-key"]) {
    assert.ok(file.includes(`\n  ${rule}:\n`), rule);
  }
  await shows(page, "#findings", "No rule has a finding");
});

onPage("ticking argoRollouts finds the dead pods of a Rollout", async (page) => {
  await openDump(page, "argo.json", dumpText("field/argo-dead-pods.json"), FIELD_NOW);
  await shows(page, "#findings", "No rule has a finding about what was judged.");
  await page.locator(".rule summary", { hasText: "dead-pod" }).click();
  await page.getByLabel("dead-pod argoRollouts").check();
  await page.getByLabel("dead-pod keepNewest").fill("0");
  await shows(page, "#plan", "4 to delete");
});
