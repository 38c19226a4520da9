// Changing one setting in a settings document, and leaving the rest as it was written.
//
// There is no YAML parser here. Each likely edit is tried, and the module's parser says which one means the right thing.

/** @import { Setting } from "./types.js" */

/** @param {unknown} value @returns {value is Record<string, unknown>} */
const isMap = (value) => typeof value === "object" && value !== null && !Array.isArray(value);

/**
 * @param {unknown} tree
 * @param {string[]} path
 * @param {Setting} value
 * @returns {unknown}
 */
function withValue(tree, [key, ...rest], value) {
  if (key === undefined) return value;
  const map = tree ?? {};
  if (!isMap(map)) throw new Error(`the file has no map of keys to put ${key} in`);
  return { ...map, [key]: withValue(map[key], rest, value) };
}

/** @param {unknown} tree The same for trees that differ only in the order of their keys. */
const canonical = (tree) =>
  JSON.stringify(tree, (_, value) => (isMap(value) ? Object.fromEntries(Object.entries(value).sort(byKey)) : value));
/** @param {[string, unknown]} a @param {[string, unknown]} b */
const byKey = ([a], [b]) => (a < b ? -1 : 1);

/** @param {Setting} value Text that YAML could take for something else is quoted. */
const scalar = (value) => (typeof value !== "string" || /^(report|enforce|(\d+[smhd])+)$/.test(value) ? String(value) : JSON.stringify(value));

/** @param {string[]} path @param {Setting} value @param {string} indent */
const block = (path, value, indent) => `${path.map((key, depth) => `${indent}${"  ".repeat(depth)}${key}:`).join("\n")} ${scalar(value)}\n`;

/** @param {string[]} path @param {Setting} value @param {boolean} json */
function flow(path, value, json) {
  const keys = path.map((key) => (json ? `"${key}": ` : `${key}: `));
  return keys.join("{") + (json ? JSON.stringify(value) : scalar(value)) + "}".repeat(path.length - 1);
}

/** @param {string} text @param {string[]} path @param {Setting} value */
function* edits(text, path, value) {
  const json = text.trimStart().startsWith("{") && text.includes('"');
  /** @param {number} at @param {string} added @param {number} removed */
  const splice = (at, added, removed = 0) => text.slice(0, at) + added + text.slice(at + removed);
  /** @param {number} at Just after a brace. @param {string[]} below */
  const inBraces = (at, below) => splice(at, flow(below, value, json) + (/^\s*\}/.test(text.slice(at)) ? "" : ", "));

  for (const [depth, key] of [...path.entries()].reverse()) {
    const below = path.slice(depth + 1);
    for (const match of text.matchAll(new RegExp(`(?<![\\w-])${key}["']? *: *`, "g"))) {
      const at = match.index + match[0].length;
      const rest = text.slice(at);
      if (!below.length) {
        const old = /^("[^"\n]*"|'[^'\n]*'|[^\n\r,}#]*)/.exec(rest)?.[0].trimEnd() ?? "";
        yield splice(at, (old || match[0].endsWith(" ") ? "" : " ") + (json ? JSON.stringify(value) : scalar(value)), old.length);
      } else if (rest.startsWith("{")) {
        yield inBraces(at + 1, below);
      } else {
        const own = /^ */.exec(text.slice(text.lastIndexOf("\n", match.index) + 1))?.[0] ?? "";
        const nextLine = text.indexOf("\n", at) + 1;
        const inner = /^ +(?=[^\s#])/m.exec(text.slice(nextLine))?.[0] ?? "";
        for (const indent of [inner, `${own}  `]) yield splice(nextLine, block(below, value, indent));
      }
    }
  }
  yield text + block(path, value, "");
  yield inBraces(text.indexOf("{") + 1, path);
}

/**
 * Where no small edit will do, as with an alias, the whole document is written anew as JSON.
 * @param {string} text
 * @param {string[]} path Its keys are the policy's own, and need no escaping.
 * @param {Setting} value
 * @param {(text: string) => unknown} parse
 */
export function withSetting(text, path, value, parse) {
  const wanted = withValue(parse(text), path, value);
  for (const edited of edits(text.replace(/[^\n]$/, "$&\n"), path, value)) {
    try {
      if (canonical(parse(edited)) === canonical(wanted)) return edited;
    } catch {
      // That edit broke the syntax.
    }
  }
  return `${JSON.stringify(wanted, undefined, 2)}\n`;
}
