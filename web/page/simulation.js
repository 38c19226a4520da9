// Stepping through what `simulate delete` prints.

import { figure, make, part, pill, title } from "./dom.js";

/** @import { Simulation, Step } from "./types.js" */

/** Of pods that share an event and its reason. */
const NAMED = 2;

/** @param {Step[]} steps Those that share a number. */
function drawStep(steps) {
  const alike = Map.groupBy(steps, ({ event, object, why }) => `${event} ${why} ${object.kind === "Pod" || object.uid}`);
  return [...alike.values()].map((run) => {
    const names = run.slice(0, NAMED).map(({ object }) => title(object)).join(", ");
    const more = run.length > NAMED && ` and ${figure(run.length - NAMED)} more`;
    return make("div", {}, pill(run[0]?.event ?? ""), ` ${names}`, more, make("small", {}, run[0]?.why));
  });
}

export class Stepper {
  /** @type {Simulation | undefined} */
  #simulation;
  /** @type {HTMLElement[]} */
  #items = [];
  #position = 0;
  #onChange;

  /**
   * @param {(events: Map<string, string>) => void} onChange Gets the latest event of each object, by UID.
   * @param {(uid: string) => void} onStep Gets the first object of a step that someone moved to.
   */
  constructor(onChange, onStep) {
    this.#onChange = onChange;
    for (const [id, by] of Object.entries({ back: -1, next: 1 })) {
      part(id).addEventListener("click", () => {
        this.#go(this.#position + by);
        this.#items[this.#position - 1]?.scrollIntoView({ block: "nearest" });
        const first = this.#simulation?.steps.find(({ step }) => step === this.#position);
        if (first) onStep(first.object.uid);
      });
    }
  }

  /** @param {Simulation} simulation */
  show(simulation) {
    const { target, cascade, summary, steps, notes } = simulation;
    const resumesAt = steps.find((step) => step.afterFinalizers)?.step;
    this.#simulation = simulation;
    this.#items = [...Map.groupBy(steps, ({ step }) => step)].map(([number, group]) => {
      const condition = number === resumesAt && make("div", {}, make("strong", {}, "Once the finalizers are removed"));
      return make("li", { value: String(number) }, condition, ...drawStep(group));
    });
    const namespace = target.namespace && ` -n ${target.namespace}`;
    part("steps").replaceChildren(
      make("code", {}, `kubectl delete ${title(target)}${namespace} `, make("span", {}, `--cascade=${cascade}`)),
      make("p", {}, summary),
      ...notes.map((note) => make("p", { class: "notice" }, note)),
      make("ol", {}, ...this.#items),
    );
    part("steps").scrollTo(0, 0);
    this.#go(1);
  }

  clear() {
    this.#simulation = undefined;
    this.#items = [];
    part("steps").replaceChildren();
    this.#go(0);
  }

  /** @param {number} wanted */
  #go(wanted) {
    const last = this.#items.length;
    const position = (this.#position = Math.max(0, Math.min(wanted, last)));
    this.#items.forEach((item, at) => {
      item.classList.toggle("ahead", at >= position);
      item.ariaCurrent = at + 1 === position ? "step" : null;
    });
    part("position").textContent = position ? `Step ${position} of ${last}` : "Before";
    // Not `disabled`, which would drop the keyboard's focus.
    part("back").ariaDisabled = String(position === 0);
    part("next").ariaDisabled = String(position === last);
    const happened = this.#simulation?.steps.filter(({ step }) => step <= position) ?? [];
    this.#onChange(new Map(happened.map(({ object, event }) => [object.uid, event])));
  }
}
