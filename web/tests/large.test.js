// A dump far larger than the screen.

import assert from "node:assert/strict";

import { onPage, photograph } from "./browser.js";
import { choose, dumpText, node, shows } from "./steps.js";

/** 100 Deployments of 50 pods and one of 5,000, copied from a real dump. */
function largeDump() {
  /** @type {{items: {kind: string}[]}} */
  const { items } = JSON.parse(dumpText("dead-pods.json"));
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
  assert.equal(await page.locator("#findings li").count(), 25);
  await page.getByRole("button", { name: "Show more" }).click();
  assert.equal(await page.locator("#findings li").count(), 50);
  await node(page, "deployment/app0").click();
  await shows(page, "#explanation", "deployment/app0");
  await photograph(page, "large");

  await page.getByRole("searchbox").fill("pod/");
  await page.locator(".node.fold").first().click();
  await page.keyboard.press("End");
  await page.keyboard.press("ArrowUp");
  await shows(page, "#subject", "team-9");
  assert.ok((await page.locator(".node").count()) < 100);
  await page.getByRole("searchbox").fill("app0- 04999");
  await node(page, "pod/app0-", "04999").waitFor();
  assert.equal(await page.locator(".node").count(), 3);

  await node(page, "deployment/app0").click();
  await page.getByLabel("Simulate deletion").check();
  await shows(page, "#steps", "5003 objects: 5003 deleted.");
});
