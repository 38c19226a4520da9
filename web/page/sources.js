// The ways in which a dump arrives: chosen, dropped, pasted, or one of the examples.

import { button, find, make, part, showError } from "./dom.js";

/** @import { Dump } from "./types.js" */

/**
 * @typedef {object} Source
 * @property {string} name
 * @property {() => Promise<Dump[]>} read
 * @property {string} [takenAt] For an example, which is also known to be complete.
 */

const EXAMPLES_TAKEN_AT = "2026-12-25T05:41:00Z";
const FIELD_TAKEN_AT = "2026-12-25T17:00:00Z";
/** @type {{name: string, about: string, files: string[], takenAt?: string}[]} */
const EXAMPLES = [
  {
    name: "A whole cluster",
    about: "Four namespaces, each with its own kind of trouble.",
    files: ["dead-pods.json", "orphan-replaced.json", "shared-owners.yaml", "stalled-rollout.json"],
  },
  {
    name: "A crash loop",
    about: "A variable was removed. See the log, the change, and the way back.",
    files: ["crash-loop.txt"],
    takenAt: "2026-12-31T11:24:06Z",
  },
  {
    name: "A restart",
    about: "Someone has asked for one. See which pod goes first.",
    files: ["field/empty-string-in-template.json"],
    takenAt: FIELD_TAKEN_AT,
  },
  {
    name: "A stalled rollout",
    about: "A container of the new revision keeps exiting. See why, and the way back.",
    files: ["field/node-container-terminated.json"],
    takenAt: FIELD_TAKEN_AT,
  },
  {
    name: "A stuck StatefulSet",
    about: "It was rolled back, but one broken pod is in the way.",
    files: ["field/statefulset-stuck-after-rollback.json"],
    takenAt: FIELD_TAKEN_AT,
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

/** @param {HTMLTextAreaElement} area @param {string} message Selects the line that it cites, if any. */
function goToLine(area, message) {
  const line = Number(/\bline (\d+)/.exec(message)?.[1] ?? 1);
  const lines = area.value.split("\n", line);
  const end = lines.join("\n").length;
  area.focus();
  area.setSelectionRange(end - (lines.at(-1)?.length ?? 0), end);
  area.scrollTop = (line - 1) * parseFloat(getComputedStyle(area).lineHeight) - area.clientHeight / 2;
}

/** @param {(source: Source) => Promise<string | undefined>} open Answers with what is wrong, if anything. */
export function offerSources(open) {
  const files = find("files", HTMLInputElement);
  const examples = find("examples", HTMLSelectElement);
  const dialog = find("pasting", HTMLDialogElement);
  const pasted = find("pasted", HTMLTextAreaElement);

  /** @param {Source} source */
  const openOrWarn = async (source) => {
    const fault = await open(source);
    if (fault) showError(part("error"), fault);
  };
  /** @param {string} text Bad text stays in the dialog, where it can be mended. */
  const openText = async (text) => {
    const fault = await open({ name: "pasted text", read: async () => [{ name: "pasted text", content: new Blob([text]) }] });
    showError(part("unread"), fault);
    pasted.value = fault ? text : "";
    if (!fault) return dialog.close();
    if (!dialog.open) dialog.showModal();
    goToLine(pasted, fault);
  };
  /** @param {FileList | null | undefined} list False if it is empty. */
  const openFiles = (list) => {
    const dumps = [...(list ?? [])].map((file) => ({ name: file.name, content: file }));
    if (dumps.length) void openOrWarn({ name: dumps.map(({ name }) => name).join(", "), read: async () => dumps });
    return dumps.length > 0;
  };
  /** @param {(typeof EXAMPLES)[number]} example */
  const openExample = ({ name, files, takenAt = EXAMPLES_TAKEN_AT }) => openOrWarn({ name, takenAt, read: () => Promise.all(files.map(bundled)) });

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
  part("read").addEventListener("click", () => openText(pasted.value));
  // The line at fault is selected so that it can be mended. A whole dump is meant to replace all of the bad text.
  pasted.addEventListener("paste", ({ clipboardData }) => {
    const isWhole = /^\s*[[{]|^(apiVersion|kind|items):/m.test(clipboardData?.getData("text") ?? "");
    if (isWhole && !part("unread").hidden) pasted.select();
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
