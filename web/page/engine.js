// The web UI's end of the line to the worker.

/** @import { Calls } from "./types.js" */

const worker = new Worker(new URL("worker.js", import.meta.url), { type: "module" });

/** @type {{resolve: (value: never) => void, reject: (error: Error) => void}[]} */
const waiting = [];
/** @type {Error | undefined} */
let broken;

const showBusy = () => document.body.setAttribute("aria-busy", String(waiting.length > 0));

worker.addEventListener("message", (/** @type {MessageEvent<{value: never, error?: string}>} */ { data }) => {
  const asker = waiting.shift();
  showBusy();
  if (data.error === undefined) asker?.resolve(data.value);
  else asker?.reject(new Error(data.error));
});

worker.addEventListener("error", () => {
  broken = new Error("the policy could not be started; this page must be served over HTTP, as `make web` does");
  for (const { reject } of waiting.splice(0)) reject(broken);
  showBusy();
});

/**
 * @template {keyof Calls} Name
 * @param {Name} name
 * @param {Parameters<Calls[Name]>} args
 * @returns {Promise<Awaited<ReturnType<Calls[Name]>>>}
 */
export function ask(name, ...args) {
  return new Promise((resolve, reject) => {
    if (broken) return reject(broken);
    waiting.push({ resolve, reject });
    showBusy();
    worker.postMessage({ name, args });
  });
}

/**
 * Runs `task` at once, and once more afterwards however often it was asked for meanwhile: a slider outruns the worker.
 * @param {() => Promise<void>} task
 */
export function coalesced(task) {
  let running = false;
  let wanted = false;
  return async () => {
    wanted = true;
    if (running) return;
    running = true;
    try {
      while (wanted) {
        wanted = false;
        await task();
      }
    } finally {
      running = false;
    }
  };
}
