// What the tests do to the web UI, and what they wait for.

import { spawnSync } from "node:child_process";
import { readFileSync } from "node:fs";

import { inRepository } from "./browser.js";

/** @import { Page } from "playwright-core" */

/** @param {string} name */
export const dumpPath = (name) => inRepository(`tests/dumps/${name}`);
/** @param {string} name */
export const dumpText = (name) => readFileSync(dumpPath(name), "utf8");

export const SHOP = dumpPath("shared-owners.yaml");
export const NOW = "2026-12-25T07:39:05Z";
export const FIELD_NOW = "2026-12-25T17:00:00Z";
export const DEAD = "pod/checkout-58c7f-w5r2j";

/** @param {string[]} args @param {string} [input] */
export const terminal = (args, input) => spawnSync(inRepository("dist/revkeeper"), args, { input, encoding: "utf8" });

/** @param {Page} page @param {string} label The start of its accessible name. @param {string} [more] */
export const node = (page, label, more = "") => page.locator(`.node[aria-label^="${label}"]${more && `[aria-label*="${more}"]`}`);
/** @param {Page} page @param {string} part @param {string} text */
export const shows = (page, part, text) => page.locator(part).filter({ hasText: text }).first().waitFor();
/** @param {Page} page @param {string} name @param {string} text */
export const choose = (page, name, text) => page.setInputFiles("#files", { name, mimeType: "text/plain", buffer: Buffer.from(text) });

/** @param {Page} page Until the worker has answered everything, and nothing more was asked in turn. */
export const settled = (page) => page.locator('body[aria-busy="false"]').waitFor();

/** @param {Page} page @param {string} name @param {string} text @param {string} now */
export async function openDump(page, name, text = dumpText(name), now = NOW) {
  await choose(page, name, text);
  await shows(page, "#source", `${name} · `);
  await page.getByLabel("From", { exact: true }).fill(now);
  await page.keyboard.press("Enter");
  await settled(page);
}

/** @param {Page} page */
export const openShop = (page) => openDump(page, "shared-owners.yaml");

/** @param {Page} page @param {string} name */
export async function openExample(page, name) {
  await page.getByLabel("Examples").selectOption(name);
  await shows(page, "#source", `${name} · `);
}

/** @param {Page} page @param {string} selector Until all of its first match is on the screen, without any scrolling. */
export async function inView(page, selector) {
  await page.waitForFunction((selector) => {
    const element = document.querySelector(selector);
    if (!element) return false;
    const { left, right, top, bottom } = element.getBoundingClientRect();
    /** @param {number} x @param {number} y */
    const uncovered = (x, y) => element.contains(document.elementFromPoint(x, y));
    return uncovered(left + 6, top + 4) && uncovered(right - 6, bottom - 4);
  }, selector);
}
