// The ways in which a dump arrives: chosen, dropped, pasted, or one of the examples.

import { button, find, make, part } from "./dom.js";

/** @import { Dump } from "./types.js" */

/**
 * @typedef {object} Source
 * @property {string} name
 * @property {() => Promise<Dump[]>} read
 * @property {string} [takenAt] For an example, which is also known to be complete.
 */

const EXAMPLES_TAKEN_AT = "2026-12-25T05:41:00Z";
const EXAMPLES = [
  {
    name: "A whole cluster",
    about: "Four namespaces, each with its own kind of trouble.",
    files: ["dead-pods.json", "orphan-replaced.json", "shared-owners.yaml", "stalled-rollout.json"],
  },
  { name: "Shared owners", about: "A Secret that goes with its Deployment, and a finalizer in the way.", files: ["shared-owners.yaml"] },
  { name: "Dead pods", about: "Evicted pods under two revisions. Move the clock to see them go.", files: ["dead-pods.json"] },
  { name: "Failed deploys", about: "ReplicaSets pile up while the oldest does all the serving.", files: ["failed-deploys.json"] },
  { name: "An orphan", about: "A selector change left the old ReplicaSet behind the Service.", files: ["orphan-replaced.json"] },
  { name: "A rollback", about: "The oldest ReplicaSet is the current one again.", files: ["rolled-back.json"] },
];

/** @param {string} name */
async function bundled(name) {
  const response = await fetch(`examples/${name}`);
  if (!response.ok) throw new Error(`${name}: this copy of the web UI lacks that example`);
  return { name, content: await response.blob() };
}

/** @param {(source: Source) => void} open */
export function offerSources(open) {
  const files = find("files", HTMLInputElement);
  const examples = find("examples", HTMLSelectElement);
  const dialog = find("pasting", HTMLDialogElement);
  const pasted = find("pasted", HTMLTextAreaElement);

  /** @param {Dump[]} dumps */
  const openDumps = (dumps) => open({ name: dumps.map(({ name }) => name).join(", "), read: async () => dumps });
  /** @param {string} text */
  const openText = (text) => openDumps([{ name: "pasted text", content: new Blob([text]) }]);
  /** @param {FileList | null | undefined} list */
  const openFiles = (list) => list?.length && openDumps([...list].map((file) => ({ name: file.name, content: file })));
  /** @param {(typeof EXAMPLES)[number]} example */
  const openExample = ({ name, files }) => open({ name, takenAt: EXAMPLES_TAKEN_AT, read: () => Promise.all(files.map(bundled)) });

  for (const example of EXAMPLES) {
    const about = make("span", { class: "muted" }, example.about);
    part("cards").append(button({}, () => openExample(example), make("strong", {}, example.name), about));
    examples.append(make("option", {}, example.name));
  }
  examples.addEventListener("change", () => {
    const example = EXAMPLES[examples.selectedIndex - 1];
    if (example) openExample(example);
  });

  for (const id of ["open", "drop"]) part(id).addEventListener("click", () => files.click());
  files.addEventListener("change", () => {
    openFiles(files.files);
    // Or choosing the same file again, once it has changed, would do nothing.
    files.value = "";
  });

  part("paste").addEventListener("click", () => dialog.showModal());
  part("cancel").addEventListener("click", () => dialog.close());
  part("read").addEventListener("click", () => {
    openText(pasted.value);
    pasted.value = "";
    dialog.close();
  });
  addEventListener("paste", ({ target, clipboardData }) => {
    if (!clipboardData || isTyping(target)) return;
    if (!openFiles(clipboardData.files)) openText(clipboardData.getData("text"));
  });

  addEventListener("dragleave", () => document.body.classList.remove("dragging"));
  addEventListener("dragover", (event) => {
    if (!event.dataTransfer?.types.includes("Files")) return;
    event.preventDefault();
    document.body.classList.add("dragging");
  });
  addEventListener("drop", (event) => {
    document.body.classList.remove("dragging");
    if (openFiles(event.dataTransfer?.files)) event.preventDefault();
  });
}

/** @param {EventTarget | null} target */
export const isTyping = (target) => target instanceof Element && target.matches("textarea, input:not([type]), [type=search]");
