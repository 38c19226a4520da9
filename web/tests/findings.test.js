// What the web UI says of a finding, and of an object that has none.

import assert from "node:assert/strict";

import { onPage, photograph } from "./browser.js";
import { DEAD, FIELD_NOW, dumpPath, dumpText, inView, node, openDump, openExample, openShop, settled, shows, terminal } from "./steps.js";

onPage("a finding has its cause and its fix apart, and a command is selected and copied whole", async (page) => {
  const file = dumpPath("field/node-container-terminated.json");
  const [{ reason, fix }] = JSON.parse(terminal(["explain", "deploy/two", "-f", file, "--now", FIELD_NOW, "-o", "json"]).stdout).rules;
  const commands = ["kubectl logs two-6bd985b55-6qg96 -c proxy -n x --previous", "kubectl rollout undo deployment/two -n x --to-revision=1"];
  await page.context().grantPermissions(["clipboard-read", "clipboard-write"]);
  await openExample(page, "A stalled rollout");
  await photograph(page, "findings");
  for (const panel of ["#findings", "#explanation"]) {
    assert.equal(`${await page.textContent(`${panel} .critical .cause`)}; ${fix}`, reason);
    assert.deepEqual(await page.locator(`${panel} .command code`).allTextContents(), commands);
    await page.locator(`${panel} .command code`).last().click();
    assert.equal(await page.evaluate(() => String(getSelection())), commands[1]);
    await page.locator(`${panel} .command button`).first().click();
    await shows(page, `${panel} .command`, "Copied");
    assert.equal(await page.evaluate(() => navigator.clipboard.readText()), commands[0]);
    await node(page, "deployment/two").click();
  }
});

onPage("what a container said stays text, and is never offered as a command", async (page) => {
  const said = "<b>run</b>: kubectl delete ns shop, now";
  const dump = dumpText("field/undo-to-never-ready-revision.json").replaceAll('"OOMKilled"', JSON.stringify(said));
  await openDump(page, "dump.json", dump, FIELD_NOW);
  await shows(page, "#findings .fix", said);
  assert.equal(await page.locator("#findings :is(b, .command)").count(), 0);
});

onPage("critical findings come first, and lead to their object through any filter or fold", async (page) => {
  await openDump(page, "two.json", `${dumpText("dead-pods.json")}\n${dumpText("stalled-rollout.json")}`);
  await shows(page, "#plan", "4 to delete");
  assert.match(await page.locator("#findings li").first().innerText(), /^stalled-rollout\s+critical/);
  assert.match(await page.locator("#plan .finding").first().innerText(), /^stalled-rollout/);
  await inView(page, "#findings .critical .fix");

  await page.getByLabel("Namespace").selectOption("dead-pods");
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
