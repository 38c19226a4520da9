// The main paths through the web UI. Where it says what the terminal says, the terminal is asked too.

import assert from "node:assert/strict";

import { onPage, photograph } from "./browser.js";
import { DEAD, NOW, SHOP, node, openShop, settled, shows, terminal } from "./steps.js";

/** @param {string[]} args */
const aboutShop = (...args) => JSON.parse(terminal([...args, "-f", SHOP, "--now", NOW, "-o", "json"]).stdout);

onPage("a dump is loaded, a pod explained, a setting changed and a deletion simulated", async (page) => {
  await photograph(page, "welcome");
  await openShop(page);
  await node(page, DEAD, "retired, Evicted, delete (dead-pod)").click();
  const explanation = aboutShop("explain", DEAD);
  for (const text of [explanation.rules[0].reason, ...explanation.evidence, "spec.containers[checkout].image"]) {
    await shows(page, "#explanation", text);
  }
  assert.doesNotMatch(await page.content(), /hunter/);

  await page.getByLabel("dead-pod mode").selectOption("report");
  await node(page, DEAD, "would delete").waitFor();
  await shows(page, "#explanation", "enforced, it would delete");
  assert.equal(await page.inputValue("#document"), "rules:\n  dead-pod:\n    mode: report\n");

  await node(page, "deployment/checkout").click();
  await page.getByLabel("Simulate deletion").check();
  for (const cascade of ["orphan", "background", "foreground"]) {
    await page.locator(`[value=${cascade}]`).check();
    await shows(page, "#steps", `--cascade=${cascade}`);
    const { summary, steps } = aboutShop("simulate", "delete", "deploy/checkout", `--cascade=${cascade}`);
    await shows(page, "#steps", summary);
    await shows(page, "#position", `Step 1 of ${steps.at(-1).step}`);
  }
  assert.equal(await page.locator(".node[data-event]").count(), 1);
  await page.getByRole("button", { name: "Next" }).click();
  await node(page, "secret/checkout-tls", "deleted").waitFor();
  await page.getByRole("button", { name: "Next" }).click();
  await node(page, "pod/checkout-6d4b9-x8n3q", "held").waitFor();
  await photograph(page, "simulate");
  await page.getByLabel("Explain").check();
  await node(page, DEAD, "would delete").waitFor();
});

onPage("moving the clock ends waits, those from when a state was first observed included", async (page) => {
  await page.getByRole("button", { name: "A whole cluster" }).click();
  await page.getByLabel("Namespace").selectOption("dead-pods");
  await node(page, "pod/", "retired, Evicted, delete in").first().click();
  await shows(page, "#explanation", "waits");
  await page.getByLabel("Time passed").fill("4");
  await shows(page, "#explanation", "acts");
  await photograph(page, "explain");

  await page.getByLabel("Namespace").selectOption("orphan-replaced");
  await node(page, "replicaset/", "would delete in 50m").waitFor();
  assert.equal(await node(page, "deployment/").count(), 1);
  await page.getByLabel("Time passed").fill("8");
  await node(page, "replicaset/", "would delete (orphan-replicaset)").waitFor();
  await page.getByLabel("The dump leaves nothing out").uncheck();
  await node(page, "replicaset/", "unknown").waitFor();
});

onPage("the keyboard alone searches, walks the graph and unfolds", async (page) => {
  await openShop(page);
  await page.locator("#graph").focus();
  await page.keyboard.press("/");
  await page.keyboard.type("replicaset/checkout-6d");
  for (const key of ["Tab", "Tab", "Tab", "ArrowDown", "ArrowRight", "ArrowRight", "ArrowDown", "ArrowDown", "Enter"]) {
    await page.keyboard.press(key);
  }
  await shows(page, "#subject", "checkout-6d4b9-fj6wd");
  assert.equal(await page.locator(".node").count(), 10);
  await page.keyboard.press("ArrowLeft");
  await shows(page, "#subject", "ReplicaSet");
});

onPage("the theme outlasts a reload", async (page) => {
  const scheme = () => page.evaluate(() => document.documentElement.style.colorScheme);
  await page.locator("#theme").click();
  await page.reload();
  await settled(page);
  assert.equal(await scheme(), "dark");
});
