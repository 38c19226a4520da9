// What a dump that may be partial leaves unjudged, and the way from there to the tick box.

import { button, figure, find, make, part } from "./dom.js";

/** @import { Row } from "./types.js" */

/** How the policy ends a sentence that is meant for the command line. */
const FLAG_ADVICE = "pass --complete if the dump leaves nothing out";

function offer() {
  const complete = find("complete", HTMLInputElement);
  const tick = () => {
    if (!complete.checked) complete.click();
    complete.focus();
  };
  return button({ class: "link" }, tick, "tick “The dump leaves nothing out”");
}

/** @param {string} text The policy's words, with the tick box in place of the flag. */
export const withTickBox = (text) => (text.endsWith(FLAG_ADVICE) ? [text.slice(0, -FLAG_ADVICE.length), "if the dump is whole, ", offer()] : [text]);

/** @param {Row[]} objects @param {boolean} complete */
export function showCoverage(objects, complete) {
  const present = new Set(objects.filter((row) => row.presence === "present").map((row) => row.uid));
  const doubtful = complete ? 0 : objects.filter((row) => row.standing === "unknown" && !present.has(row.parent ?? "")).length;
  const subject = doubtful === 1 ? "1 object has no owner here, and may be an orphan" : `${figure(doubtful)} objects have no owner here, and may be orphans`;
  part("partial").hidden = !doubtful;
  part("partial").replaceChildren(doubtful ? make("span", {}, `${subject}. If the dump is whole, `, offer()) : "");
}
