// The search box, and the lines of the plan and the legend that fill it.

import assert from "node:assert/strict";

import { onPage } from "./browser.js";
import { DEAD, node, openExample, openShop, shows } from "./steps.js";

/** @import { Page } from "playwright-core" */

/** @param {Page} page The objects in the graph, as kubectl names them. */
const drawn = (page) => page.locator(".node").evaluateAll((nodes) => nodes.map((it) => it.ariaLabel?.split(",")[0]));

onPage("a line of the plan shows what it counts, and no more", async (page) => {
  await openExample(page, "A whole cluster");
  await page.getByLabel("Namespace").selectOption("stalled-rollout");
  await page.getByRole("button", { name: "dead-pod 1 to delete" }).click();
  assert.deepEqual(await drawn(page), ["deployment/checkout", "replicaset/checkout-58c7f", DEAD]);
  await page.getByRole("button", { name: "dead-pod 4 waiting" }).click();
  assert.equal(await node(page, "pod/").count(), 4);
  assert.equal(await node(page, "pod/", "delete in").count(), 4);
  await page.getByRole("button", { name: "orphan-replicaset 1 waiting" }).click();
  assert.deepEqual(await drawn(page), ["replicaset/web-56f8bf5dcc"]);

  await page.locator("#legend [data-tone=orphaned]").click();
  await shows(page, "#legend [data-tone=orphaned]", "4");
  assert.equal((await drawn(page)).length, 4);
});

onPage("the search takes kubectl's spellings, a namespace and a pod's status", async (page) => {
  await openShop(page);
  /** @param {string} words */
  const search = async (words) => {
    await page.getByRole("searchbox").fill(words);
    return drawn(page);
  };
  for (const words of ["deploy/cart", "deployments/cart", "Deployment.apps/cart", "deploy cart", "shop/cart", "shop deploy/cart"]) {
    assert.deepEqual(await search(words), ["deployment/cart", "replicaset/cart-7f9c4", "pod/cart-7f9c4-d3s6v", "configmap/prices"], words);
  }
  for (const words of ["Evicted", "po/checkout-58", "rs/checkout-58", "shop evicted"]) {
    assert.deepEqual(await search(words), ["deployment/checkout", "replicaset/checkout-58c7f", DEAD], words);
  }
  assert.ok((await search("shop")).includes("deployment/checkout"));
  assert.deepEqual(await search("sts/cart"), []);
});

onPage("Enter selects the only match", async (page) => {
  await openShop(page);
  await page.getByRole("searchbox").fill("po/checkout-58");
  await page.keyboard.press("Enter");
  await shows(page, "#subject", "checkout-58c7f-w5r2j");
});
