// For tests/policy/bindgen.rs: reads pairs of a snapshot and settings, and prints the module's plans.

import { readFileSync } from "node:fs";
import { text } from "node:stream/consumers";

const built = new URL("../../dist/web/pkg/", import.meta.url);
// As text, because outside a package Node.js would take the file for CommonJS.
const glue = readFileSync(new URL("revkeeper_web.js", built), "base64");
/** @type {typeof import("../../dist/web/pkg/revkeeper_web.js")} */
const { initSync, plan } = await import(`data:text/javascript;base64,${glue}`);
initSync({ module: readFileSync(new URL("revkeeper_web_bg.wasm", built)) });

/** @type {[string, string][]} */
const questions = JSON.parse(await text(process.stdin));
process.stdout.write(`[${questions.map(([snapshot, settings]) => plan(snapshot, settings)).join()}]`);
