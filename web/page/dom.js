// Making elements. Strings only ever become text nodes, so nothing in a dump can be markup.

/** @import { Reference } from "./types.js" */

// What `printable` escapes in the terminal.
const UNPRINTABLE = /[\p{Cc}\u200e\u200f\u2028-\u202e\u2066-\u2069]/gu;

/** @param {string} text */
export const printable = (text) => text.replace(UNPRINTABLE, (c) => `\\u{${c.charCodeAt(0).toString(16)}}`);

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Record<string, string | undefined>} attributes Those that are undefined are left out.
 * @param {(Node | string | undefined | false)[]} children So are those that are undefined or false.
 */
export function make(tag, attributes, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (value !== undefined) element.setAttribute(name, printable(value));
  }
  for (const child of children) {
    if (child) element.append(typeof child === "string" ? printable(child) : child);
  }
  return element;
}

/**
 * @template {HTMLElement} T
 * @param {string} id
 * @param {new () => T} type
 */
export function find(id, type) {
  const element = document.getElementById(id);
  if (!(element instanceof type)) throw new Error(`the web UI has no ${type.name} #${id}`);
  return element;
}

/** @param {string} id */
export const part = (id) => find(id, HTMLElement);

/** @param {string} name The value of that group of radio buttons. */
export const chosen = (name) => document.querySelector(`[name="${name}"]:checked`)?.getAttribute("value") ?? "";

/**
 * @param {Record<string, string | undefined>} attributes
 * @param {() => void} onClick
 * @param {(Node | string)[]} children
 */
export function button(attributes, onClick, ...children) {
  const element = make("button", attributes, ...children);
  element.addEventListener("click", onClick);
  return element;
}

/** @param {string} tone @param {string} [text] */
export const pill = (tone, text = tone) => make("span", { class: "pill", "data-tone": tone }, text);

/** @param {unknown} error */
export const messageOf = (error) => printable(error instanceof Error ? error.message : String(error));

/** @param {HTMLElement} element @param {unknown} [error] Hides the element if there is none. */
export function showError(element, error) {
  element.hidden = error === undefined;
  element.textContent = error === undefined ? "" : messageOf(error);
}

/** @param {Reference} object As kubectl takes it. */
export const title = (object) => `${object.kind.toLowerCase()}/${object.name}`;

/** @param {number} number */
export const figure = (number) => number.toLocaleString("en");
