// The settings, as a form and as the document that the policy reads. Editing either updates the other.

import { find, make, part } from "./dom.js";
import { ask } from "./engine.js";

/** @import { Rule, Setting } from "./types.js" */

/** @typedef {{rule: string, key: string, initial: Setting, input: HTMLInputElement | HTMLSelectElement}} Field */

/** @param {Field} field As YAML. Whatever was typed goes to the policy, which says what is wrong with it. */
function read({ initial, input }) {
  if (input instanceof HTMLInputElement && typeof initial === "boolean") return String(input.checked);
  const text = input.value.trim() || String(initial);
  return /^\w+$/.test(text) && text !== "off" ? text : JSON.stringify(text);
}

/** @param {Field} field @param {Setting} value */
function write({ initial, input }, value) {
  if (input instanceof HTMLInputElement && typeof initial === "boolean") input.checked = value === true;
  else input.value = value === false ? "off" : String(value);
}

export class SettingsForm {
  /** @type {Field[]} */
  #fields = [];
  /** The form has no field for it, and must not lose it. */
  #excluded = "";
  #document = find("document", HTMLTextAreaElement);

  /** @param {Rule[]} rules @param {() => void} onChange */
  constructor(rules, onChange) {
    part("rules").append(...rules.map((rule) => this.#drawRule(rule)));
    part("rules").addEventListener("input", () => {
      this.#writeDocument();
      onChange();
    });
    const edited = () => {
      // A document that is not valid leaves the form as it is, and is reported when it is used.
      this.#fillForm().catch(() => undefined);
      onChange();
    };
    this.#document.addEventListener("input", edited);
    part("reset").addEventListener("click", () => {
      this.#document.value = "";
      edited();
    });
  }

  get text() {
    return this.#document.value;
  }

  /** @param {Rule} rule */
  #drawRule({ name, finds, mode, keys }) {
    /** @param {string} key @param {Setting} initial @param {Field["input"]} input */
    const field = (key, initial, input) => {
      const made = { rule: name, key, initial, input };
      input.ariaLabel = `${name} ${key}`;
      write(made, initial);
      this.#fields.push(made);
      return input;
    };
    const modes = field("mode", mode, make("select", {}, ...["off", "report", "enforce"].map((it) => make("option", {}, it))));
    const inputs = keys.map((key) => {
      const input = make("input", { type: typeof key.default === "boolean" ? "checkbox" : undefined, spellcheck: "false" });
      return make("label", { class: "field" }, key.name, field(key.name, key.default, input));
    });
    const details = make("details", {}, make("summary", {}, name), make("small", {}, `Finds ${finds}.`), ...inputs);
    return make("div", { class: "rule" }, details, modes);
  }

  #writeDocument() {
    const changed = this.#fields.filter((field) => read(field) !== String(field.initial));
    const rules = [...Map.groupBy(changed, ({ rule }) => rule)].map(
      ([rule, fields]) => `  ${rule}:\n${fields.map((field) => `    ${field.key}: ${read(field)}\n`).join("")}`,
    );
    this.#document.value = this.#excluded + (rules.length ? `rules:\n${rules.join("")}` : "");
  }

  async #fillForm() {
    const given = await ask("parseSettings", this.text);
    this.#excluded = given?.excludeNamespaces ? `excludeNamespaces: ${JSON.stringify(given.excludeNamespaces)}\n` : "";
    for (const field of this.#fields) write(field, given?.rules?.[field.rule]?.[field.key] ?? field.initial);
  }
}
