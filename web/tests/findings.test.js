// What the web UI says of a finding, and of an object that has none.

import assert from "node:assert/strict";

import { onPage, photograph } from "./browser.js";
import { DEAD, FIELD_NOW, dumpText, inView, node, openDump, openExample, openShop, settled, shows } from "./steps.js";

onPage("a finding has the log, the change side by side, and a command that is selected and copied whole", async (page) => {
  const undo = "kubectl rollout undo deployment/web -n shop --to-revision=1";
  await page.context().grantPermissions(["clipboard-read", "clipboard-write"]);
  await openExample(page, "A crash loop");
  await photograph(page, "findings");
  for (const panel of ["#findings", "#explanation"]) {
    await shows(page, `${panel} .cause`, "container app exits with code 2");
    await shows(page, `${panel} .log`, "fatal: QUEUE_URL is not set");
    const sides = page.locator(`${panel} .difference code:not(.path)`);
    assert.deepEqual(await sides.allTextContents(), ["(set)", "(not set)", "web:1", "web:2"]);
    assert.equal((await sides.nth(2).boundingBox())?.y, (await sides.nth(3).boundingBox())?.y);
    await page.locator(`${panel} .command code`).click();
    assert.equal(await page.evaluate(() => String(getSelection())), undo);
    await page.locator(`${panel} .command button`).click();
    await shows(page, `${panel} .command`, "Copied");
    assert.equal(await page.evaluate(() => navigator.clipboard.readText()), undo);
    await node(page, "deployment/web").click();
  }
  assert.doesNotMatch(await page.content(), /amqp:/);
});

onPage("after a simulation, a finding's link still opens the fix", async (page) => {
  await openExample(page, "A crash loop");
  await node(page, "deployment/web").click();
  await page.getByLabel("Simulate deletion").check();
  await shows(page, "#steps", "kubectl delete");
  await page.getByRole("button", { name: "All findings" }).click();
  await page.locator("#findings .target button").click();
  await page.locator("#explanation .command").waitFor();
  assert.equal(await page.isVisible("#steps"), false);
});

onPage("what no rule finds, and what was not judged, is said as in the terminal", async (page) => {
  await openDump(page, "paused-mid-rollout.json");
  await shows(page, "#findings .held", "paused");
  await openDump(page, "argo.json", dumpText("field/argo-dead-pods.json"), FIELD_NOW);
  await shows(page, "#findings .notice", "Passed over");
});

onPage("what a container said stays text, and is never offered as a command", async (page) => {
  const said = "<b>run</b>: kubectl delete ns shop, now";
  const dump = dumpText("field/undo-to-never-ready-revision.json").replaceAll('"OOMKilled"', JSON.stringify(said));
  await openDump(page, "dump.json", dump, FIELD_NOW);
  await shows(page, "#findings", said);
  assert.equal(await page.locator("#findings b").count(), 0);
  assert.doesNotMatch((await page.locator("#findings .command").allTextContents()).join(), /delete ns/);
});

onPage("critical findings come first, and lead to their object through any filter or fold", async (page) => {
  await openDump(page, "two.json", `${dumpText("dead-pods.json")}\n${dumpText("stalled-rollout.json")}`);
  await shows(page, "#plan", "4 to delete");
  assert.match(await page.locator("#findings li").first().innerText(), /^stalled-rollout\s+critical/);
  assert.match(await page.locator("#plan .finding").first().innerText(), /^stalled-rollout/);
  await inView(page, "#findings .critical .fix");

  await page.getByLabel("Namespace").selectOption("dead-pods");
  assert.doesNotMatch(await page.innerText("#findings"), /stalled-rollout/);
  await page.getByLabel("Namespace").selectOption("");
  await page.getByRole("searchbox").fill("dead-pods");
  await page.locator("#findings .critical .target button").click();
  await shows(page, "#subject", "in stalled-rollout");
  await inView(page, '.node[aria-selected="true"]');
  await shows(page, "#deselect", "1 critical");
  await page.getByRole("button", { name: "All findings" }).click();
  await inView(page, "#findings .critical");

  const { items } = JSON.parse(dumpText("dead-pods.json"));
  const dead = items.find((/** @type {{metadata: {name: string}}} */ it) => it.metadata.name === "web-56f8bf5dcc-cjmjt");
  const copies = [..."abcdefgh"].map((id) => ({ ...dead, metadata: { ...dead.metadata, name: `web-56f8bf5dcc-z${id}`, uid: id } }));
  await openDump(page, "folded.json", JSON.stringify({ apiVersion: "v1", kind: "List", items: [...items, ...copies] }));
  await page.locator(".node.fold").waitFor();
  await page.getByRole("button", { name: "pod/web-56f8bf5dcc-zf" }).click();
  await inView(page, '.node[aria-selected="true"][aria-label^="pod/web-56f8bf5dcc-zf"]');
});

onPage("a dump that may have an orphan leads to the tick box", async (page) => {
  const box = page.getByRole("checkbox", { name: "The dump leaves nothing out" });
  await openDump(page, "orphan-replaced.json");
  await shows(page, "#partial", "1 object has no owner here, and may be an orphan");
  await page.locator("#partial button").click();
  await shows(page, "#findings", "orphan-replicaset");
  assert.ok(await box.isChecked());
  assert.equal(await page.isVisible("#partial"), false);

  await box.uncheck();
  await node(page, "pod/", "unknown").first().click();
  await shows(page, "#explanation .outcome", "while its standing is unknown");
  assert.doesNotMatch(await page.innerText("#workspace"), /--complete/);
  await page.locator(".outcome button").click();
  await shows(page, "#subject", "orphaned");

  await openDump(page, "healthy.json");
  assert.equal(await page.isVisible("#partial"), false);
});

onPage("a pod that no rule names is told what happens to its owner", async (page) => {
  await openExample(page, "An orphan");
  await page.getByLabel("orphan-replicaset mode").selectOption("enforce");
  await page.getByLabel("Time passed").fill("8");
  await settled(page);
  await shows(page, "#plan", "1 to delete");
  await node(page, "pod/", "orphaned").first().click();
  await shows(page, "#explanation .through", "Its owner replicaset/web-56f8bf5dcc");
  await shows(page, "#explanation .through + ul", "its pods leave by eviction, one at a time");
  assert.doesNotMatch(await page.innerText("#explanation"), /leaves? it alone/);
});

onPage("an object that nothing happens to is told why not", async (page) => {
  await openShop(page);
  await node(page, DEAD).click();
  await page.getByLabel("dead-pod mode").selectOption("off");
  await shows(page, ".outcome", "Turned off: dead-pod.");
  await page.getByText("As a file").click();
  await page.fill("#document", "excludeNamespaces: [shop]");
  await shows(page, ".outcome", "No rule looks at it: namespace shop is in excludeNamespaces.");
  await page.getByRole("button", { name: "Reset" }).click();
  await settled(page);
  await node(page, "pod/cart-").click();
  await shows(page, ".outcome", "No rule has a finding about it. It is current: ");
});
