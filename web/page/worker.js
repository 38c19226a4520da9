// Runs the module off the main thread, so that a large dump never freezes the web UI.

import { withSetting } from "./document.js";
import init, { Loader, lines, parseSettings, rules } from "./pkg/revkeeper_web.js";

/** @type {import("./pkg/revkeeper_web.js").Session | undefined} */
let session;

function loaded() {
  if (!session) throw new Error("no dump has been read");
  return session;
}

/** @param {string} json Each obstacle in it gains its lines. */
const withLines = (json) =>
  JSON.parse(json, (key, value) => ((key === "diagnosis" || key === "obstacle") && value?.code ? { ...value, lines: JSON.parse(lines(JSON.stringify(value))) } : value));

/** @type {import("./types.js").Calls} */
const calls = {
  rules: () => JSON.parse(rules()),
  parseSettings: (text) => JSON.parse(parseSettings(text)),
  changeSetting: (text, rule, key, value) => withSetting(text, ["rules", rule, key], value, calls.parseSettings),
  judge: (settings, complete, start, later) => withLines(loaded().judge(settings, complete, start, later)),
  explain: (id) => withLines(loaded().explain(id)),
  simulate: (id, cascade) => JSON.parse(loaded().simulate(id, cascade)),

  // A bad file leaves the previous dump in place.
  async load(dumps) {
    const loader = Loader.start();
    try {
      let found = 0;
      for (const { name, content } of dumps) {
        const bytes = new Uint8Array(await content.arrayBuffer());
        if (dumps.length === 1) loader.read(name, bytes);
        if (dumps.length === 1 || loader.readOneOfMany(name, bytes)) found++;
      }
      if (!found) throw new Error("no .json or .yaml file among these is a dump of Kubernetes objects");
    } catch (error) {
      loader.free();
      throw error;
    }
    session?.free();
    session = loader.finish();
  },
};

const ready = init();
let queue = Promise.resolve();

// One at a time, so that answers come in the order of their questions.
addEventListener("message", (/** @type {MessageEvent<{name: keyof typeof calls, args: unknown[]}>} */ { data }) => {
  queue = queue.then(async () => {
    try {
      await ready;
      postMessage({ value: await Reflect.apply(calls[data.name], undefined, data.args) });
    } catch (error) {
      postMessage({ error: error instanceof Error ? error.message : String(error) });
    }
  });
});
