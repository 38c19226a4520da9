// Opening dumps: good ones, bad ones, and one after another.

import assert from "node:assert/strict";
import { readdirSync } from "node:fs";

import { onPage, photograph } from "./browser.js";
import { DEAD, choose, dumpPath, dumpText, node, openExample, openShop, settled, shows, terminal } from "./steps.js";

onPage("every example opens", async (page) => {
  for (const name of (await page.locator("#examples option").allTextContents()).slice(1)) {
    await openExample(page, name);
    await node(page, "pod/").first().waitFor();
  }
});

onPage("all the files of a directory open together, its log among them", async (page) => {
  const directory = dumpPath("forms/directory/shop");
  await page.setInputFiles("#files", readdirSync(directory).map((name) => `${directory}/${name}`));
  await node(page, "deployment/").first().waitFor();
  assert.equal(await page.isVisible("#error"), false);
});

onPage("a dump that is pasted after a table replaces all of the table", async (page) => {
  await page.context().grantPermissions(["clipboard-read", "clipboard-write"]);
  await page.getByRole("button", { name: "Paste", exact: true }).click();
  await page.fill("#pasted", "NAME   READY\nweb    2/2\n");
  await page.getByRole("button", { name: "Read it" }).click();
  await page.locator("#unread").waitFor();
  await page.evaluate((text) => navigator.clipboard.writeText(text), dumpText("healthy.json"));
  await page.keyboard.press("ControlOrMeta+v");
  await page.getByRole("button", { name: "Read it" }).click();
  await shows(page, "#source", "pasted text · ");
});

onPage("a bad file gets the terminal's message, and leaves the last dump in place", async (page) => {
  await openShop(page);
  const whole = dumpText("healthy.json");
  for (const bad of [whole.slice(0, 5000), "NAME   READY\nweb    2/2\n", "", "items: [\n"]) {
    const { stderr } = terminal(["tree", "-f", "-"], bad);
    await choose(page, "standard input", bad);
    await page.getByText(stderr.replace("error: ", "").trim(), { exact: true }).waitFor();
  }
  await node(page, DEAD).click();
  await shows(page, "#explanation", "dead-pod");
  await shows(page, "#source", "shared-owners.yaml · 22 objects");
  await photograph(page, "errors");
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
  }, dumpText("shared-owners.yaml"));
  await page.dispatchEvent("body", "drop", { dataTransfer });
  await shows(page, "#source", "dropped.yaml · 22 objects");
});

onPage("a dump that is opened under invalid settings shows nothing of the last one", async (page) => {
  await openShop(page);
  await node(page, DEAD).click();
  await page.getByText("As a file").click();
  await page.fill("#document", "rules: {dead-pod: {aftr: 5m}}");
  await shows(page, "#invalid", "unknown key");
  await choose(page, "healthy.json", dumpText("healthy.json"));
  await page.locator("#source").getByText("healthy.json", { exact: true }).waitFor();
  await shows(page, "#invalid", "unknown key");
  assert.equal(await page.locator(".node, #plan *, #legend *, #findings *, #subject *, #explanation *").count(), 0);
  assert.deepEqual(await page.locator("#namespace option").allTextContents(), ["All namespaces"]);

  await page.getByRole("button", { name: "Reset" }).click();
  await shows(page, "#source", "healthy.json · ");
  await node(page, "deployment/web").waitFor();
});

onPage("an example that arrives late does not replace one that was chosen after it", async (page) => {
  const held = new Promise((resolve) => void page.route("**/dead-pods.json", (route) => resolve(() => route.continue())));
  await openShop(page);
  await page.getByLabel("Examples").selectOption("Dead pods");
  const release = await held;
  await shows(page, "#source", "Reading Dead pods");
  assert.equal(await page.isVisible("#plan"), false);

  await openExample(page, "A rollback");
  await Promise.all([page.waitForEvent("requestfinished", (it) => it.url().endsWith("/dead-pods.json")), release()]);
  await node(page, "deployment/web").click();
  await shows(page, "#explanation", "deployment/web");
  await settled(page);
  assert.match(await page.innerText("#source"), /^A rollback · /);
  assert.match(await page.innerText("#subject"), /in rolled-back/);
  assert.equal(await page.inputValue("#examples"), "A rollback");
});

onPage("however quickly dumps follow each other, the name and the answers are of the same one", async (page) => {
  const names = ["dead-pods", "healthy", "rolled-back", "failed-deploys", "stalled-rollout"];
  const dumps = names.map((name) => ({ name, text: dumpText(`${name}.json`) }));
  const seen = await page.evaluateHandle(async (dumps) => {
    /** @type {Set<string>} */
    const pairs = new Set();
    new MutationObserver(() => {
      const heading = document.querySelector(".heading");
      if (!heading?.checkVisibility({ visibilityProperty: true })) return;
      pairs.add(`${document.getElementById("source")?.textContent.split(" ")[0]} ${heading.lastChild?.textContent}`);
    }).observe(document.body, { subtree: true, childList: true, attributes: true });
    for (const { name, text } of dumps) {
      const dataTransfer = new DataTransfer();
      dataTransfer.items.add(new File([text], name));
      dispatchEvent(new DragEvent("drop", { dataTransfer }));
      // So that this one is with the worker when the next comes.
      await Promise.resolve();
    }
    return pairs;
  }, dumps);
  await shows(page, "#source", "stalled-rollout · ");
  await settled(page);
  assert.deepEqual(await seen.evaluate((pairs) => [...pairs]), ["stalled-rollout stalled-rollout"]);
});

onPage("bad text that is pasted stays, with the line that the message cites selected", async (page) => {
  const bad = '{\n  "apiVersion": "v1",\n  "kind" "List"\n}';
  const selection = () => page.locator("#pasted").evaluate((/** @type {HTMLTextAreaElement} */ it) => it.value.slice(it.selectionStart, it.selectionEnd));
  await page.getByRole("button", { name: "Paste", exact: true }).click();
  await page.fill("#pasted", bad);
  await page.getByRole("button", { name: "Read it" }).click();
  await shows(page, "#unread", "line 3");
  assert.equal(await page.inputValue("#pasted"), bad);
  assert.equal(await selection(), '  "kind" "List"');
  await page.fill("#pasted", dumpText("healthy.json"));
  await page.getByRole("button", { name: "Read it" }).click();
  await page.locator("#pasting").waitFor({ state: "hidden" });
  await shows(page, "#source", "pasted text · ");

  await page.evaluate((text) => {
    const clipboardData = new DataTransfer();
    clipboardData.setData("text/plain", text);
    dispatchEvent(new ClipboardEvent("paste", { clipboardData }));
  }, bad);
  await shows(page, "#unread", "line 3");
  assert.equal(await page.inputValue("#pasted"), bad);
});
