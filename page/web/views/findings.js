// Why the hot lines are slow: the list of findings, and their totals by kind.

import { keyOfFinding } from "../model/listing.js";
import { Measure } from "../model/measure.js";
import { Memo } from "../model/memo.js";
import { leavesOutSamples } from "../model/selection.js";
import { WHOLE_PROFILE, selectFunction, weightOf } from "../state.js";
import { costCell, nameCell, note, numberCell, placeCell } from "../widgets/cells.js";
import { element, setChildren } from "../widgets/dom.js";
import { exact, figure, percent } from "../widgets/format.js";
import { Table } from "../widgets/table.js";

/** @import { Finding, Findings, KindTotal } from "../model/data.js" */
/** @import { Profile } from "../model/profile.js" */
/** @import { Navigate, Scene } from "../state.js" */
/** @import { TableColumn } from "../widgets/table.js" */

/** A table of findings, in which a row goes to its line. */
export class FindingList {
  /** @type {Scene | null} */
  #scene = null;
  /** @type {Memo<Finding[]>} */
  #rows = new Memo();
  /** @type {Table<Finding>} */
  #table;

  /**
   * @param {Profile} profile
   * @param {Navigate} go
   * @param {"brief" | "full"} form A brief list fits beside another view.
   */
  constructor(profile, go, form) {
    this.#table = new Table(form === "brief" ? "First findings" : "Findings", {
      mayWrap: () => true,
      select: (finding, target) => {
        const isHidden = !this.#scene?.functions.live.includes(finding.function);
        const selection = selectFunction(finding.function, keyOfFinding(profile, finding));
        go({ ...(isHidden ? WHOLE_PROFILE : {}), ...selection, detail: "" }, weightOf(target));
      },
    });
    this.#table.setColumns(form === "brief" ? briefColumns(profile) : fullColumns(profile));
    this.root = this.#table.root;
  }

  /**
   * @param {Scene} scene
   * @param {string} kind The only kind to list, unless it is empty.
   */
  update(scene, kind) {
    const { profile, state, found, fn } = scene;
    this.#scene = scene;
    const rows = this.#rows.get([found, kind], () =>
      profile.findings.filter((it) => (found?.[it.function] ?? 1) && ["", it.kind].includes(kind)),
    );
    const isSelected = (/** @type {Finding} */ it) =>
      it.function === fn && keyOfFinding(profile, it) === state.line;
    this.#table.list.show(rows, rows.findIndex(isSelected));
  }
}

export class FindingsView {
  #list;
  /** @type {Table<KindTotal>} */
  #kinds;
  #footer = element("div", "remark");
  #kind = "";

  /**
   * @param {Profile} profile
   * @param {Navigate} go
   */
  constructor(profile, go) {
    this.#list = new FindingList(profile, go, "full");
    this.#kinds = new Table("Kinds of finding", {
      select: ({ kind }, target) =>
        go({ kind: target && kind === this.#kind ? "" : kind }, weightOf(target)),
    });
    this.#kinds.setColumns([
      { title: "Kind", width: "minmax(0, 1fr)", cell: (total) => kindCell(total) },
      costColumn(profile, "The cost of this kind, with that of lines too cheap to list"),
      { title: "Lines", width: "4em", isNumeric: true, cell: (it) => numberCell(exact(it.lines)) },
    ]);
    this.#kinds.root.classList.add("kinds");
    const tables = element("div", "columns", this.#list.root, this.#kinds.root);
    this.root = element("div", "stacked", tables, this.#footer);
  }

  /** @param {Scene} scene */
  update(scene) {
    const { profile, state } = scene;
    const { kinds } = findingsOf(profile);
    const chosen = kinds.findIndex(({ kind }) => kind === state.kind);
    this.#kind = kinds[chosen]?.kind ?? "";
    this.#list.update(scene, this.#kind);
    this.#kinds.list.show(kinds, chosen);
    const { label } = measureOf(profile).event;
    const scope = ` They are of the whole profile in ${label}, whatever is selected here.`;
    const isSpread = this.#kind !== "" && profile.findings.every((it) => it.kind !== this.#kind);
    const spread = isSpread ? "No single line of this kind stands out from the noise. " : "";
    const text = `${spread}${describeCoverage(profile)}${areFindingsOfSelection(scene) ? "" : scope}`;
    setChildren(this.#footer, element("p", {}, text));
  }
}

/**
 * Whether the findings are of the event and the samples that the other views show.
 *
 * @param {Scene} scene
 */
export function areFindingsOfSelection({ analysis: { selection }, profile }) {
  return selection.event === profile.data.defaultEvent && !leavesOutSamples(selection);
}

/**
 * Says how much of the profile the findings are about, and why that may be none of it.
 *
 * @param {Profile} profile
 */
export function describeCoverage(profile) {
  const { label } = measureOf(profile).event;
  if (profile.data.findings === null)
    return `They need a sum that was measured in a run, which ${label} is not.`;
  const { list, covered, own, total } = profile.data.findings;
  if (own === 0) return `None of ${label} is on a line of your own code.`;
  const start =
    list.length === 0
      ? "No finding stands out"
      : `The findings cover ${percent(covered / total)} of ${label}`;
  return `${start}. Your own lines, with the library code that they run, have ${percent(own / total)}.`;
}

/**
 * Returns all that a finding says, as it stands below its line.
 *
 * @param {Profile} profile
 * @param {Finding} finding
 */
export function describeFinding(profile, finding) {
  const { summary, reason, evidence, remedy, cost, isEstimate } = finding;
  const measure = measureOf(profile);
  const amount = figure(measure, measure.value(measure.costOf(cost)));
  const share = percent(cost / findingsOf(profile).total);
  const size = element("span", "muted", ` ${isEstimate ? "~" : ""}${amount} (${share})`);
  return [
    element("div", "note", kindBadge(finding), " ", element("b", {}, summary), size),
    note("Why", `${reason} [${evidence.join(", ")}]`),
    remedy !== null && note("Try", remedy, "remedy"),
  ];
}

/** @param {{ kind: string }} finding */
export function kindBadge({ kind }) {
  return element("span", "badge kind", kind.replaceAll("_", " "));
}

/** @param {{ kind: string }} finding */
function kindCell(finding) {
  return element("div", {}, kindBadge(finding));
}

/** @param {Profile} profile One that has findings, if only an empty list. */
function findingsOf({ data }) {
  return /** @type {Findings} */ (data.findings);
}

/** @param {Profile} profile */
function measureOf(profile) {
  return new Measure(profile, profile.data.defaultEvent);
}

/**
 * @param {Profile} profile
 * @param {string} help
 * @returns {TableColumn<{ cost: number, isEstimate?: boolean }>}
 */
function costColumn(profile, help = "What was measured. It is no promise of a gain") {
  const measure = measureOf(profile);
  const scale = { measure, whole: measure.costOf(findingsOf(profile).total) };
  return {
    title: "Cost",
    help,
    width: "var(--cost)",
    isNumeric: true,
    cell: ({ cost, isEstimate }) => {
      const cell = costCell(scale, measure.costOf(cost));
      if (isEstimate) {
        cell.prepend("~");
        cell.title = `An estimate: ${cell.title}`;
      }
      return cell;
    },
  };
}

/**
 * @param {Profile} profile
 * @returns {TableColumn<Finding>[]}
 */
function briefColumns(profile) {
  const cell = (/** @type {Finding} */ { file, line, summary }) =>
    element("div", {}, note(profile.place(file, line), summary));
  return [{ title: "Findings", width: "minmax(0, 1fr)", cell }, costColumn(profile)];
}

/**
 * @param {Profile} profile
 * @returns {TableColumn<Finding>[]}
 */
function fullColumns(profile) {
  return [
    costColumn(profile),
    { title: "Kind", width: "10em", cell: kindCell },
    {
      title: "Finding",
      width: "minmax(0, 3fr)",
      cell: ({ summary }) => element("div", {}, note("", summary)),
    },
    { title: "Line", width: "minmax(0, 1fr)", cell: (it) => placeCell(profile, it.file, it.line) },
    { title: "Function", width: "minmax(0, 1.3fr)", cell: (it) => nameCell(profile, it.function) },
  ];
}
