// Small screens: controls stay put, and what they do is in view.

import assert from "node:assert/strict";

import { onPage, photograph } from "./browser.js";
import { inView, node, openExample, settled, shows } from "./steps.js";

for (const width of [320, 390, 960, 1280]) {
  onPage(`at ${width} px, nothing scrolls sideways or is cut off`, async (page) => {
    const isTooWide = () => page.evaluate(() => document.documentElement.scrollWidth > innerWidth);
    await page.setViewportSize({ width, height: 800 });
    await photograph(page, `welcome-${width}`);
    assert.equal(await isTooWide(), false);
    await openExample(page, "A crash loop");
    await shows(page, "#findings", "QUEUE_URL");
    await photograph(page, `crash-${width}`);
    assert.equal(await isTooWide(), false);
    if (width < 1280) return;
    await openExample(page, "A whole cluster");
    await node(page, "pod/").first().waitFor();
    const cut = await page.locator(".node small b").evaluateAll((all) =>
      all.filter((it) => it.getBoundingClientRect().right > (it.parentElement?.getBoundingClientRect().right ?? 0) + 1).map((it) => it.textContent));
    assert.deepEqual(cut, []);
    await page.getByText("As a file").click();
    await inView(page, "#document");
    await inView(page, "#file button");
    await photograph(page, "settings-1280");
  });
}

for (const viewport of [{ width: 390, height: 844 }, { width: 960, height: 700 }]) {
  onPage(`at ${viewport.width} px, Next stays put and each step is in view`, async (page) => {
    await page.setViewportSize(viewport);
    await openExample(page, "Shared owners");
    await node(page, "deployment/checkout").click();
    await page.getByLabel("Simulate deletion").check();
    await page.getByLabel("Foreground").check();
    await shows(page, "#steps", "--cascade=foreground");
    const steps = await page.locator("#steps li").count();
    const place = (await page.locator("#next").boundingBox()) ?? assert.fail("there is no Next");
    assert.ok(steps > 3);
    for (let step = 2; step <= steps; step++) {
      await page.mouse.click(place.x + 10, place.y + 10);
      await shows(page, "#position", `Step ${step} of`);
      await inView(page, "#steps [aria-current] .pill");
      assert.deepEqual(await page.locator("#next").boundingBox(), place);
    }
  });

  onPage(`at ${viewport.width} px, the result of every tap is in view`, async (page) => {
    await page.setViewportSize(viewport);
    await openExample(page, "A stalled rollout");
    await inView(page, "#findings .critical .cause");
    await inView(page, "#findings .critical .command");
    await photograph(page, `narrow-${viewport.width}`);

    await openExample(page, "A whole cluster");
    await page.getByRole("radio", { name: "Plan and settings" }).check();
    await page.getByRole("button", { name: "dead-pod 1 to delete" }).click();
    const dead = '.node[aria-label^="pod/checkout-58c7f"]';
    await inView(page, dead);
    await page.locator(dead).click();
    await inView(page, "#subject h2");
    await inView(page, "#explanation .verdict");
    await inView(page, dead);

    await page.getByRole("radio", { name: "Plan and settings" }).check();
    await page.getByText("As a file").click();
    await page.fill("#document", "rulez: {}");
    await settled(page);
    await inView(page, "#invalid");
    const size = await page.evaluate(() => ({ width: document.documentElement.scrollWidth, height: document.documentElement.scrollHeight }));
    assert.deepEqual(size, viewport);
  });
}
