// Runs the module off the main thread, so that a large dump never freezes the web UI.

import { withSetting } from "./document.js";
import init, { Loader, parseSettings, rules } from "./pkg/revkeeper_web.js";

/** @type {import("./pkg/revkeeper_web.js").Session | undefined} */
let session;

function loaded() {
  if (!session) throw new Error("no dump has been read");
  return session;
}

/** @type {import("./types.js").Calls} */
const calls = {
  rules: () => JSON.parse(rules()),
  parseSettings: (text) => JSON.parse(parseSettings(text)),
  changeSetting: (text, rule, key, value) => withSetting(text, ["rules", rule, key], value, calls.parseSettings),
  judge: (settings, complete, start, later) => JSON.parse(loaded().judge(settings, complete, start, later)),
  explain: (id) => JSON.parse(loaded().explain(id)),
  simulate: (id, cascade) => JSON.parse(loaded().simulate(id, cascade)),

  // A bad file leaves the previous dump in place.
  async load(dumps) {
    const loader = Loader.start();
    try {
      for (const { name, content } of dumps) loader.read(name, new Uint8Array(await content.arrayBuffer()));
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
