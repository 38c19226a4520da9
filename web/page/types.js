// The shapes that the Rust side answers with.

/** @typedef {{kind: string, namespace: string, name: string, uid: string}} Reference */

/**
 * @typedef {{
 *   rule: string, action: string, reason: string, pending?: string, notBefore?: string,
 *   id?: string, severity?: "info" | "warning" | "critical", fix?: string, diagnosis?: Obstacle,
 * }} Directive
 */

/**
 * The worker adds `lines`.
 * @typedef {{path: string, from: ?string, to: ?string}} Difference
 * @typedef {{label: string, text: string, command?: string}} Line
 * @typedef {{code: string, summary: string, cause: string, change?: {from: ?string, fields: Difference[]}, lines: Line[]}} Obstacle
 * @typedef {{target: Reference, obstacle: Obstacle}} Held
 * @typedef {{rows: Row[], obstacles: Held[], notes: string[]}} Judgement
 */

/**
 * @typedef {Reference & {
 *   depth: number, parent?: string, otherOwners?: Reference[], presence: "present" | "gone" | "unread",
 *   revision?: number, revisionHash?: string,
 *   standing?: string, status?: string, age?: string, plan?: string, directives?: Directive[],
 * }} Entry
 */

/**
 * An entry of the tree. `standsFor` is how many pods fold into it, or zero if it folds into another.
 * @typedef {Entry & {id: number, standsFor?: number}} Row
 */

/**
 * @typedef {{rule: string, verdict: string, reason: string, fix?: string, diagnosis?: Obstacle}} RuleVerdict
 * @typedef {{from: Reference, to: Reference, differences: Difference[]}} Comparison
 * @typedef {{object: Reference, chain: Entry[], evidence: string[], template?: Comparison, rules: RuleVerdict[]}} Explanation
 * @typedef {{step: number, event: string, object: Reference, why: string, afterFinalizers: boolean}} Step
 * @typedef {{target: Reference, cascade: string, summary: string, steps: Step[], notes: string[]}} Simulation
 * @typedef {string | number | boolean} Setting
 * @typedef {{name: string, finds: string, mode: string, keys: {name: string, default: Setting}[]}} Rule
 * @typedef {{rules?: ?Record<string, ?Record<string, Setting>>}} SettingsDocument
 * @typedef {{name: string, content: Blob}} Dump
 */

/**
 * What the worker can be asked.
 * @typedef {object} Calls
 * @property {() => Rule[]} rules
 * @property {(text: string) => ?SettingsDocument} parseSettings
 * @property {(text: string, rule: string, key: string, value: Setting) => string} changeSetting
 * @property {(dumps: Dump[]) => Promise<void>} load
 * @property {(settings: string, complete: boolean, start: string, later: number) => Judgement} judge
 * @property {(id: number) => Explanation} explain
 * @property {(id: number, cascade: string) => Simulation} simulate
 */

export {};
