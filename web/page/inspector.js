// The panel for the selected object: its explanation, or a simulation of deleting it.

import { chosen, make, messageOf, part, pill } from "./dom.js";
import { ask, coalesced } from "./engine.js";
import { drawExplanation } from "./explanation.js";
import { Stepper } from "./simulation.js";

/** @import { Graph } from "./graph.js" */
/** @import { Reference, Row } from "./types.js" */

export class Inspector {
  /** @type {Row[]} */
  #rows = [];
  /** @type {Row | undefined} */
  #row;
  #stepper;
  #goTo;
  #refresh = coalesced(() => this.#draw());

  /** @param {Graph} graph @param {(row: Row) => void} goTo */
  constructor(graph, goTo) {
    this.#goTo = goTo;
    this.#stepper = new Stepper((events) => graph.showEvents(events), (uid) => graph.reveal(uid));
    part("selected").addEventListener("change", this.#refresh);
  }

  /** @param {Row[]} rows A new judgement of the same dump, or none at all. */
  update(rows) {
    this.#rows = rows;
    this.select(rows.find(({ id }) => id === this.#row?.id));
  }

  /** @param {Row | undefined} row */
  select(row) {
    if (row?.id !== this.#row?.id) {
      part("explanation").replaceChildren();
      this.#stepper.clear();
    }
    this.#row = row;
    part("overview").hidden = Boolean(row);
    part("selected").hidden = !row;
    const subject = row && [
      make("small", {}, row.kind, row.namespace && ` in ${row.namespace}`),
      make("h2", {}, row.name, row.standing && pill(row.standing)),
    ];
    part("subject").replaceChildren(...(subject ?? []));
    void this.#refresh();
  }

  /** @param {Reference} object */
  #find({ uid, kind, name }) {
    return this.#rows.find((row) => row.uid === uid && row.kind === kind && row.name === name);
  }

  /** @param {Row} row */
  async #explain(row) {
    const explanation = await ask("explain", row.id);
    // What happens to an owner happens to what it owns.
    const judged = explanation.chain.slice(0, -1).filter(({ plan }) => plan).reverse();
    const owners = await Promise.all(judged.flatMap((entry) => this.#find(entry) ?? []).map(({ id }) => ask("explain", id)));
    return drawExplanation(explanation, owners, (object) => {
      const owner = this.#find(object);
      if (owner) this.#goTo(owner);
    });
  }

  /** An answer is dropped if the selection, the judgement or the dump has changed since it was asked for. */
  async #draw() {
    const row = this.#row;
    const simulating = chosen("view") === "simulate";
    part("simulation").hidden = !simulating;
    part("explanation").hidden = simulating;
    if (!simulating) this.#stepper.clear();
    if (!row) return;
    try {
      if (simulating) {
        const simulation = await ask("simulate", row.id, chosen("cascade"));
        if (row === this.#row) this.#stepper.show(simulation);
      } else {
        const sections = await this.#explain(row);
        if (row === this.#row) part("explanation").replaceChildren(...sections);
      }
    } catch (error) {
      if (row !== this.#row) return;
      this.#stepper.clear();
      part(simulating ? "steps" : "explanation").replaceChildren(make("p", { class: "notice" }, messageOf(error)));
    }
  }
}
