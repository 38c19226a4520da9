// The web UI in headless Chromium. Where it says what the terminal says, the terminal is asked too.

import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { readFileSync } from "node:fs";

import { inRepository, onPage, photograph } from "./browser.js";

/** @import { Page } from "playwright-core" */

const SHOP = inRepository("tests/dumps/shared-owners.yaml");
const NOW = "2026-12-25T07:39:05Z";
const DEAD = "pod/checkout-58c7f-w5r2j";

/** @param {string[]} args @param {string} [input] */
const terminal = (args, input) => spawnSync(inRepository("dist/revkeeper"), args, { input, encoding: "utf8" });
/** @param {string[]} args */
const aboutShop = (...args) => JSON.parse(terminal([...args, "-f", SHOP, "--now", NOW, "-o", "json"]).stdout);

/** @param {Page} page @param {string} label The start of its accessible name. @param {string} [more] */
const node = (page, label, more = "") => page.locator(`.node[aria-label^="${label}"]${more && `[aria-label*="${more}"]`}`);
/** @param {Page} page @param {string} part @param {string} text */
const shows = (page, part, text) => page.locator(part).filter({ hasText: text }).first().waitFor();
/** @param {Page} page @param {string} name @param {string} text */
const choose = (page, name, text) => page.setInputFiles("#files", { name, mimeType: "text/plain", buffer: Buffer.from(text) });

/** @param {Page} page */
async function openShop(page) {
  await page.setInputFiles("#files", SHOP);
  await page.getByLabel("From").fill(NOW);
  await page.keyboard.press("Enter");
}

onPage("a dump is loaded, a pod explained, a setting changed and a deletion simulated", async (page) => {
  await photograph(page, "welcome");
  await openShop(page);
  await node(page, DEAD, "retired, Failed, delete (dead-pod)").click();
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
  await node(page, "pod/", "retired, Failed, delete in").first().click();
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

onPage("every example opens", async (page) => {
  for (const name of (await page.locator("#examples option").allTextContents()).slice(1)) {
    await page.getByLabel("Examples").selectOption(name);
    await shows(page, "#source", `${name} · `);
    await node(page, "deployment/").first().waitFor();
  }
});

onPage("the keyboard alone searches, walks the graph and unfolds", async (page) => {
  await openShop(page);
  await page.locator("#graph").focus();
  await page.keyboard.press("/");
  await page.keyboard.type("replicaset/checkout-6d");
  for (const key of ["Tab", "Tab", "ArrowDown", "ArrowRight", "ArrowRight", "ArrowDown", "ArrowDown", "Enter"]) {
    await page.keyboard.press(key);
  }
  await shows(page, "#subject", "checkout-6d4b9-fj6wd");
  assert.equal(await page.locator(".node").count(), 10);
  await page.keyboard.press("ArrowLeft");
  await shows(page, "#subject", "ReplicaSet");
});

onPage("a bad file gets the terminal's message, and leaves the last dump in place", async (page) => {
  await openShop(page);
  const whole = readFileSync(inRepository("tests/dumps/healthy.json"), "utf8");
  for (const bad of [whole.slice(0, 5000), "NAME   READY\nweb    2/2\n", "", "items: [\n"]) {
    const { stderr } = terminal(["tree", "-f", "-"], bad);
    await choose(page, "standard input", bad);
    await page.getByText(stderr.replace("error: ", "").trim(), { exact: true }).waitFor();
  }
  await node(page, DEAD).click();
  await shows(page, "#explanation", "dead-pod");

  await page.getByText("As a file").click();
  await page.fill("#document", "rules:\n  dead-pod: {aftr: 5m}");
  await shows(page, "#invalid", "line 2, column 14: rules.dead-pod.aftr: unknown key; did you mean after?");
  await photograph(page, "errors");
  await page.setViewportSize({ width: 420, height: 940 });
  assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 420);
  await photograph(page, "narrow");
});

onPage("what is pasted or dropped stays text", async (page) => {
  const name = "<img src=x onerror=alert(1)>\u202e";
  const status = { phase: "Failed", reason: "<b>bold</b>" };
  const pod = { apiVersion: "v1", kind: "Pod", metadata: { name, namespace: "<i>", uid: '"><u>' }, status };
  await page.getByRole("button", { name: "Paste", exact: true }).click();
  await page.fill("#pasted", JSON.stringify(pod));
  await page.getByRole("button", { name: "Read it" }).click();
  await page.locator(".node").click();
  await shows(page, "#subject", "<img src=x onerror=alert(1)>\\u{202e}");
  await shows(page, "#explanation", "<b>bold</b>");
  assert.equal(await page.locator("#workspace :is(img, i, u), #explanation b").count(), 0);

  const dataTransfer = await page.evaluateHandle((text) => {
    const transfer = new DataTransfer();
    transfer.items.add(new File([text], "dropped.yaml"));
    return transfer;
  }, readFileSync(SHOP, "utf8"));
  await page.dispatchEvent("body", "drop", { dataTransfer });
  await shows(page, "#source", "dropped.yaml · 22 objects");
});

/** 100 Deployments of 50 pods and one of 5,000, copied from a real dump. */
function largeDump() {
  /** @type {{items: {kind: string}[]}} */
  const { items } = JSON.parse(readFileSync(inRepository("tests/dumps/dead-pods.json"), "utf8"));
  const pods = items.filter(({ kind }) => kind === "Pod");
  const families = Array.from({ length: 101 }, (_, family) => {
    const copies = Array.from({ length: family ? 50 : 5000 }, (_, at) => {
      const pod = JSON.parse(JSON.stringify(pods[at % pods.length]));
      pod.metadata.name = `${pod.metadata.generateName}${String(at).padStart(5, "0")}`;
      pod.metadata.uid += at;
      return pod;
    });
    return JSON.stringify([...items.filter(({ kind }) => kind !== "Pod"), ...copies])
      .replaceAll('"web', `"app${family}`)
      .replaceAll('"uid":"', `"uid":"${family}-`)
      .replaceAll('"dead-pods"', `"team-${family % 10}"`);
  });
  return families.join("\n");
}

onPage("with 10,000 pods, only what is in view is drawn", async (page) => {
  await choose(page, "large.json", largeDump());
  await shows(page, "#source", "large.json · 10,303 objects");
  await node(page, "deployment/app0").click();
  await shows(page, "#explanation", "deployment/app0");
  await photograph(page, "large");

  await page.getByLabel("Search").fill("pod/");
  await page.locator(".node.fold").first().click();
  await page.keyboard.press("End");
  await page.keyboard.press("ArrowUp");
  await shows(page, "#subject", "team-9");
  assert.ok((await page.locator(".node").count()) < 100);
  await page.getByLabel("Search").fill("app0- 04999");
  await node(page, "pod/app0-", "04999").waitFor();
  assert.equal(await page.locator(".node").count(), 3);

  await node(page, "deployment/app0").click();
  await page.getByLabel("Simulate deletion").check();
  await shows(page, "#steps", "5003 objects: 5003 deleted.");
});
