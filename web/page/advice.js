// A finding's cause and its fix, with each command apart and easy to copy.

import { button, make } from "./dom.js";

const COMMAND = /(?<=^|^see |: )((?:kubectl|revkeeper) .*?)(?:, |$)/;

/** @param {string} text */
function command(text) {
  const code = make("code", {}, ...text.split(/( )/).map((word) => (word === " " ? word : make("span", {}, word))));
  const copy = button({ class: "link", "aria-label": `Copy ${text}` }, async () => {
    getSelection()?.selectAllChildren(code);
    try {
      await navigator.clipboard.writeText(code.textContent);
      copy.textContent = "Copied";
    } catch {
      // Browsers keep the clipboard from a page that is served without TLS.
      copy.textContent = "Selected";
    }
  }, "Copy");
  copy.addEventListener("blur", () => (copy.textContent = "Copy"));
  return make("div", { class: "command" }, code, copy);
}

/** @param {string} fix */
function drawFix(fix) {
  // What follows a semicolon is a remark. It can quote a container's output, which must never be offered as a command.
  const [steps = "", ...remarks] = fix.split("; ");
  const pieces = steps.split(COMMAND).map((piece, at) => (at % 2 ? command(piece) : piece.trim() && make("p", {}, piece.replace(/^see $/, "see:"))));
  return [...pieces, remarks.length > 0 && make("p", {}, remarks.join("; "))];
}

/** @param {{reason: string, fix?: string}} finding The reason ends with the fix. */
export function drawAdvice({ reason, fix }) {
  if (!fix) return [make("p", { class: "cause" }, reason)];
  const cause = reason.endsWith(`; ${fix}`) ? reason.slice(0, -fix.length - 2) : reason;
  return [
    make("h4", {}, "Cause"),
    make("p", { class: "cause" }, cause),
    make("h4", {}, "Fix"),
    make("div", { class: "fix" }, ...drawFix(fix)),
  ];
}
