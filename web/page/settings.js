// The settings, as a form and as the document that the policy reads. Editing either updates the other.

import { copyButton } from "./advice.js";
import { find, make, messageOf, part, showError } from "./dom.js";
import { ask, coalesced } from "./engine.js";

/** @import { Rule, Setting } from "./types.js" */

/** @typedef {{rule: string, key: string, initial: Setting, input: HTMLInputElement | HTMLSelectElement}} Field */

/** @param {Field} field Whatever was typed goes to the policy, which says what is wrong with it. */
function read({ initial, input }) {
  if (input instanceof HTMLInputElement && typeof initial === "boolean") return input.checked;
  const text = input.value.trim();
  return /^\d{1,15}$/.test(text) ? Number(text) : text || initial;
}

/** @param {Field} field @param {Setting} value */
function write({ initial, input }, value) {
  if (input instanceof HTMLInputElement && typeof initial === "boolean") input.checked = value === true;
  else input.value = value === false ? "off" : String(value);
}

export class SettingsForm {
  /** @type {Field[]} */
  #fields = [];
  /** @type {Set<Field>} Those that were changed, and are not in the document yet. */
  #changed = new Set();
  #document = find("document", HTMLTextAreaElement);
  /** How often the document has been typed in or reset. */
  #edits = 0;
  #onChange;
  #reconcile = coalesced(() => this.#reconcileOnce());

  /** @param {Rule[]} rules @param {() => void} onChange */
  constructor(rules, onChange) {
    this.#onChange = onChange;
    part("rules").append(...rules.map((rule) => this.#drawRule(rule)));
    const edited = () => {
      this.#edits++;
      this.#changed.clear();
      void this.#reconcile();
    };
    this.#document.addEventListener("input", edited);
    this.#document.after(
      copyButton("the settings", () => {
        this.#document.select();
        return this.text;
      }),
    );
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
      input.addEventListener("input", () => {
        this.#changed.add(made);
        void this.#reconcile();
      });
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

  /** Writes the changed fields into the document, and the document into the other fields. */
  async #reconcileOnce() {
    const [before, edits] = [this.text, this.#edits];
    const changes = new Map([...this.#changed].map((field) => [field, read(field)]));
    try {
      let text = before;
      for (const [{ rule, key }, value] of changes) text = await ask("changeSetting", text, rule, key, value);
      const given = await ask("parseSettings", text);
      // Typing in the document meanwhile has asked for another round.
      if (edits !== this.#edits) return;
      if (text !== before) this.#document.value = text;
      for (const field of this.#fields) {
        if (!this.#changed.has(field)) write(field, given?.rules?.[field.rule]?.[field.key] ?? field.initial);
        else if (changes.get(field) === read(field)) this.#changed.delete(field);
      }
      showError(part("unwritten"));
    } catch (error) {
      showError(part("unwritten"), changes.size ? `The form cannot change the file until this is mended: ${messageOf(error)}` : undefined);
      if (changes.size) find("file", HTMLDetailsElement).open = true;
    }
    this.#onChange();
  }
}
