// A finding's cause and its fix, with each command apart and easy to copy.

import { drawDifferences } from "./differences.js";
import { button, make } from "./dom.js";

/** @import { Obstacle } from "./types.js" */

const COMMAND = /(?<=^|^see |: )((?:kubectl|revkeeper) .*?)(?:, |$)/;

/** @param {string} what @param {() => string} select Selects the text, and answers with it. */
export function copyButton(what, select) {
  const copy = button({ class: "link", "aria-label": `Copy ${what}` }, async () => {
    const text = select();
    try {
      await navigator.clipboard.writeText(text);
      copy.textContent = "Copied";
    } catch {
      // Browsers keep the clipboard from a page that is served without TLS.
      copy.textContent = "Selected";
    }
  }, "Copy");
  copy.addEventListener("blur", () => (copy.textContent = "Copy"));
  return copy;
}

/** @param {string} text */
function command(text) {
  const code = make("code", {}, ...text.split(/( )/).map((word) => (word === " " ? word : make("span", {}, word))));
  const select = () => {
    getSelection()?.selectAllChildren(code);
    return code.textContent;
  };
  return make("div", { class: "command" }, code, copyButton(text, select));
}

/** @param {Obstacle} obstacle The lines that the terminal prints, and under them the two templates. */
export function drawObstacle({ summary, change, lines }) {
  /** @type {HTMLElement[]} */
  const parts = [make("p", { class: "summary" }, summary)];
  for (const { label, text, command: words } of lines) {
    if (label) parts.push(make("h4", {}, label), make("div", { class: label }));
    parts.at(-1)?.append(make("p", {}, text), ...(words ? [command(words)] : []));
  }
  if (change?.fields.length) parts.push(drawDifferences(change.fields, change.from ?? "before", "now"));
  return parts;
}

/** @param {string} fix */
function drawFix(fix) {
  // What follows a semicolon is a remark. It can quote a container's output, which must never be offered as a command.
  const [steps = "", ...remarks] = fix.split("; ");
  const pieces = steps.split(COMMAND).map((piece, at) => (at % 2 ? command(piece) : piece.trim() && make("p", {}, piece.replace(/^see $/, "see:"))));
  return [...pieces, remarks.length > 0 && make("p", {}, remarks.join("; "))];
}

/** @param {{reason: string, fix?: string, diagnosis?: Obstacle}} finding The reason ends with the fix. */
export function drawAdvice({ reason, fix, diagnosis }) {
  if (diagnosis) return drawObstacle(diagnosis);
  if (!fix) return [make("p", { class: "cause" }, reason)];
  const cause = reason.endsWith(`; ${fix}`) ? reason.slice(0, -fix.length - 2) : reason;
  return [
    make("h4", {}, "Cause"),
    make("p", { class: "cause" }, cause),
    make("h4", {}, "Fix"),
    make("div", { class: "fix" }, ...drawFix(fix)),
  ];
}
