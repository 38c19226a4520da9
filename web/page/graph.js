// The drawn graph. Only what is in view has elements, so its size does not matter.

import { make } from "./dom.js";
import { NODE_HEIGHT, keyOf, layOut } from "./layout.js";
import { drawNode } from "./node.js";

/** @import { Filter, Layout, Placed } from "./layout.js" */
/** @import { Row } from "./types.js" */

const MARGIN = 20;
const GAP = 32;
const BEND = 8;
const INDENT = 22;
/** The narrowest view that takes a workload, a ReplicaSet and a pod side by side. */
const THREE_COLUMNS = 640;
/** How far beyond the view things are drawn. */
const SPARE = 300;

/** @param {string} tag */
const svg = (tag) => document.createElementNS("http://www.w3.org/2000/svg", tag);

/**
 * As `replaceChildren`, but those that stay are never detached, which would lose a click or a touch that is under way.
 * @param {Element} parent
 * @param {Element[]} children
 */
function arrange(parent, children) {
  const wanted = new Set(children);
  for (const child of [...parent.children]) if (!wanted.has(child)) child.remove();
  let next = parent.firstElementChild;
  for (const child of children) {
    if (child === next) next = next.nextElementSibling;
    else parent.insertBefore(child, next);
  }
}

export class Graph {
  /** @type {Row[] | undefined} Undefined until the dump has been judged. */
  #rows;
  #indented = false;
  /** @type {Filter} */
  #filter = { search: "", namespace: "", unfolded: new Set() };
  /** @type {Layout} */
  #layout = layOut([], this.#filter, false);
  /** @type {Map<string, string>} */
  #events = new Map();
  /** @type {number | undefined} */
  #selected;
  /** The key of the node that the keyboard is on. */
  #active = "";
  /** @type {Map<Placed, HTMLElement>} */
  #drawn = new Map();
  #canvas = make("div", { class: "canvas", role: "none" });
  #view;
  #onSelect;

  /** @param {HTMLElement} view @param {(row: Row) => void} onSelect */
  constructor(view, onSelect) {
    this.#view = view;
    this.#onSelect = onSelect;
    view.append(this.#canvas);
    view.addEventListener("scroll", () => this.#draw());
    view.addEventListener("keydown", (event) => this.#press(event));
    new ResizeObserver(() => this.#resize()).observe(view);
  }

  /** Forgets what belonged to the previous dump. */
  reset() {
    this.#filter = { search: "", namespace: "", unfolded: new Set() };
    this.#selected = undefined;
    this.#active = "";
    this.#events = new Map();
    this.#view.scrollTo(0, 0);
    this.show(undefined);
  }

  /** @param {Row[] | undefined} rows */
  show(rows) {
    this.#rows = rows;
    this.#indented = this.#view.clientWidth < THREE_COLUMNS;
    this.#layout = layOut(rows ?? [], this.#filter, this.#indented);
    this.#redraw();
  }

  /** @param {string} search @param {string} namespace */
  filter(search, namespace) {
    this.#filter = { ...this.#filter, search, namespace };
    this.#view.scrollTo(0, 0);
    this.show(this.#rows);
    this.#scrollTo(this.#layout.nodes.find(({ matches }) => matches));
  }

  /** @param {Map<string, string>} events By UID. */
  showEvents(events) {
    this.#events = events;
    this.#redraw();
  }

  /** @param {Row} row Unfolds it if need be. False if the filter hides it. */
  select(row) {
    const rows = this.#rows ?? [];
    const fold = row.standsFor === undefined ? undefined : rows.slice(0, rows.indexOf(row) + 1).findLast((it) => it.standsFor);
    if (fold) {
      this.#filter.unfolded.add(keyOf(fold));
      this.show(rows);
    }
    const placed = this.#layout.nodes.find((it) => it.row.id === row.id);
    if (placed) this.#go(placed);
    return Boolean(placed);
  }

  deselect() {
    this.#selected = undefined;
    this.#draw();
  }

  /** @param {string} uid */
  reveal(uid) {
    this.#scrollTo(this.#layout.nodes.find(({ row }) => row.uid === uid));
  }

  /** @param {Placed | undefined} placed By as little as shows it, with the pill above it. */
  #scrollTo(placed) {
    if (!placed) return;
    const { scrollTop, clientHeight } = this.#view;
    this.#view.scrollTop = Math.min(Math.max(scrollTop, placed.y + NODE_HEIGHT + BEND - clientHeight), placed.y - MARGIN);
    this.#draw();
    this.#drawn.get(placed)?.scrollIntoView({ block: "nearest", inline: "nearest" });
  }

  #resize() {
    if (this.#indented === this.#view.clientWidth < THREE_COLUMNS) this.#draw();
    else this.show(this.#rows);
  }

  /** @param {Placed} placed */
  #go(placed) {
    this.#active = placed.key;
    if (!placed.folded) {
      this.#selected = placed.row.id;
      this.#onSelect(placed.row);
    }
    this.#scrollTo(placed);
  }

  /** @param {Placed} placed */
  #open(placed) {
    if (placed.folded) {
      this.#filter.unfolded.add(placed.key);
      this.show(this.#rows);
    }
    this.#go(this.#layout.nodes.find(({ key }) => key === placed.key) ?? placed);
  }

  /** @param {KeyboardEvent} event */
  #press(event) {
    const { nodes } = this.#layout;
    const at = nodes.findIndex(({ key }) => key === this.#active);
    const here = nodes[at];
    const page = Math.floor(this.#view.clientHeight / NODE_HEIGHT / 1.5);
    /** @type {Record<string, Placed | undefined>} */
    const moves = {
      ArrowDown: nodes[at + 1],
      ArrowUp: nodes[Math.max(at - 1, 0)],
      ArrowLeft: here?.parent,
      ArrowRight: nodes[at + 1]?.parent === here ? nodes[at + 1] : undefined,
      PageDown: nodes[at + page] ?? nodes.at(-1),
      PageUp: nodes[Math.max(at - page, 0)],
      Home: nodes[0],
      End: nodes.at(-1),
    };
    const opens = event.key === "Enter" || event.key === " " || (event.key === "ArrowRight" && here?.folded);
    if (event.altKey || event.ctrlKey || event.metaKey || !(opens || event.key in moves)) return;
    event.preventDefault();
    const to = opens ? (here ?? nodes[0]) : moves[event.key];
    if (to && opens) this.#open(to);
    else if (to) this.#go(to);
  }

  #redraw() {
    this.#drawn.clear();
    this.#draw();
  }

  #draw() {
    const { nodes, headings, height, columns } = this.#layout;
    const { scrollTop, clientHeight, clientWidth } = this.#view;
    const [top, bottom] = [scrollTop - SPARE, scrollTop + clientHeight + SPARE];
    const indented = this.#indented;
    const room = clientWidth - 2 * MARGIN;
    const width = Math.floor(indented ? Math.min(420, room - 2 * INDENT) : Math.min(300, (room - 2 * GAP) / 3));
    const left = (/** @type {number} */ depth) => MARGIN + depth * (indented ? INDENT : width + GAP);
    // How far to the left of its dependents an owner's line runs.
    const reach = (indented ? INDENT : GAP) / 2;

    const lines = { plain: "", shared: "" };
    /** @type {Map<Placed, HTMLElement>} */
    const drawn = new Map();
    this.#view.removeAttribute("aria-activedescendant");
    for (const placed of nodes) {
      const { row, y, parent, lastChildY = y } = placed;
      const [x, middle] = [left(row.depth), y + NODE_HEIGHT / 2];
      if (lastChildY > y && y < bottom && lastChildY > top) {
        const [trunk, end] = [left(row.depth + 1) - reach, Math.min(lastChildY + NODE_HEIGHT / 2 - BEND, bottom)];
        if (!indented) lines.plain += `M${trunk - BEND} ${middle}q${BEND} 0 ${BEND} ${BEND}`;
        lines.plain += `M${trunk} ${Math.max(indented ? y + NODE_HEIGHT : middle + BEND, top)}V${end}`;
      }
      if ((y < top || y > bottom) && placed.key !== this.#active) continue;
      if (parent) {
        const start = parent.y === y ? `M${x - GAP} ${middle}` : `M${x - reach} ${middle - BEND}q0 ${BEND} ${BEND} ${BEND}`;
        lines[row.otherOwners ? "shared" : "plain"] += `${start}H${x}`;
      }
      const element = this.#element(placed);
      Object.assign(element.style, { left: `${x}px`, top: `${y}px`, width: `${width}px`, height: `${NODE_HEIGHT}px` });
      drawn.set(placed, element);
    }
    this.#drawn = drawn;

    const edges = svg("svg");
    edges.setAttribute("aria-hidden", "true");
    for (const [name, d] of Object.entries(lines)) {
      const path = edges.appendChild(svg("path"));
      path.setAttribute("d", d);
      path.classList.add(name);
    }
    const titles = headings.filter(({ y }) => y > top && y < bottom).map(({ namespace, y }) => {
      const heading = make("div", { class: "heading" }, make("small", {}, namespace ? "Namespace" : "No namespace"), namespace);
      Object.assign(heading.style, { left: `${MARGIN}px`, top: `${y}px` });
      return heading;
    });
    const empty = nodes.length || !this.#rows ? [] : [make("p", {}, this.#rows.length ? "Nothing matches." : "No workloads or pods.")];
    Object.assign(this.#canvas.style, { width: `${left(columns - 1) + width + MARGIN}px`, height: `${height}px` });
    arrange(this.#canvas, [edges, ...titles, ...drawn.values(), ...empty]);
  }

  /** @param {Placed} placed */
  #element(placed) {
    let element = this.#drawn.get(placed);
    if (!element) {
      element = drawNode(placed, this.#events.get(placed.row.uid));
      element.addEventListener("click", () => this.#open(placed));
    }
    const active = placed.key === this.#active;
    element.setAttribute("aria-selected", String(!placed.folded && placed.row.id === this.#selected));
    element.classList.toggle("active", active);
    element.id = `node-${placed.key.replace(/\s/g, "")}`;
    if (active) this.#view.setAttribute("aria-activedescendant", element.id);
    return element;
  }
}
