// Serving the built page, and opening it in the Chromium that is on PATH.

import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { after, test } from "node:test";
import { fileURLToPath } from "node:url";

import { chromium } from "playwright-core";

/** @import { Page } from "playwright-core" */

/** @param {string} path */
export const inRepository = (path) => fileURLToPath(new URL(`../../${path}`, import.meta.url));

const xtask = process.env.XTASK ?? inRepository("target/release/xtask");
const executablePath = execFileSync("sh", ["-c", "command -v chromium"], { encoding: "utf8" }).trim();
const server = spawn(xtask, ["serve", inRepository("dist/web"), "0"], { stdio: ["ignore", "pipe", "inherit"] });
process.on("exit", () => server.kill());
const [announcement] = await Promise.race([once(createInterface(server.stdout), "line"), once(server, "exit")]);
const address = /http:\S+/.exec(announcement)?.[0] ?? assert.fail("the web UI is not served; run `make page` first");
const browser = await chromium.launch({ executablePath });

after(async () => {
  await browser.close();
  server.kill();
});

/**
 * A test on a fresh page. It also fails on any error in the console, and on any request but a GET for the web UI's files.
 * @param {string} name
 * @param {(page: Page) => Promise<void>} body
 */
export function onPage(name, body) {
  test(name, async () => {
    const context = await browser.newContext({ viewport: { width: 1440, height: 940 }, reducedMotion: "reduce" });
    /** @type {string[]} */
    const faults = [];
    context.setDefaultTimeout(120_000);
    context.on("weberror", (error) => faults.push(String(error.error())));
    context.on("console", (message) => message.type() === "error" && faults.push(message.text()));
    context.on("request", (it) => (it.url().startsWith(address) && it.method() === "GET") || faults.push(it.url()));
    try {
      const page = await context.newPage();
      await page.goto(address);
      await body(page);
    } finally {
      await context.close();
      assert.deepEqual(faults, []);
    }
  });
}

/**
 * With SCREENSHOTS set to a directory, saves the web UI there in light and in dark.
 * @param {Page} page
 * @param {string} name
 */
export async function photograph(page, name) {
  const directory = process.env.SCREENSHOTS;
  if (!directory) return;
  for (const colorScheme of /** @type {const} */ (["dark", "light"])) {
    await page.emulateMedia({ colorScheme });
    await page.screenshot({ path: join(directory, `${name}-${colorScheme}.png`) });
  }
}
