// Picks the stage that a budget falls in, and draws it. It fits nothing and judges nothing itself.
// Outside text is only ever appended as a text node.
"use strict";

const byId = (id) => document.getElementById(id);
const sweep = JSON.parse(byId("sweep").textContent);
const { highest } = sweep;
const LISTS = ["lines", "text", "words", "omissions"];
const stages = [];
// A stage's runs are stored as differences from those of the stage before it.
for (const [budget, bytes, ...differences] of sweep.stages) {
  const earlier = stages.at(-1)?.runs;
  const runs = differences.map((list, n) => list.map((value, at) => value + (earlier?.[n][at] ?? 0)));
  stages.push({ budget, bytes, runs });
}
const lowest = stages[0].budget;
const controls = document.querySelector(".controls");

const VIEWS = ["outline", "exact"];
const ANSWERS = new Map([[true, ["good", "✔"]], [false, ["bad", "✘"]], [null, ["notable", "▲"]]]);
// A sample of what was cut may end in the middle of a string.
const TOKEN = /("(?:[^"\\]|\\.)*"?)(: ?)?|-?\d[\d.e+-]*|true|false|null/g;
const BETWEEN_VALUES = /( \| |, |=)/;
const DIRECTION_MARK = /([\u0085\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069])/;
const MAY_TURN = /[\u0085\u0590-\u08ff\u200e\u200f\u2028-\u202e\u2066-\u2069\ufb1d-\ufeff\u{10800}-\u{10fff}\u{1e800}-\u{1efff}]/u;

let budget = sweep.budget;
let typed = budget; // the last legal budget, which a number half typed falls back on
let drawn = null;
const reasons = new Map(); // why each group of cuts was made

const number = (value) => value.toLocaleString("en-US");
const percent = (fraction) => `${100 * fraction}%`;
const positionOf = (value) => Math.log(value / lowest) / Math.log(highest / lowest);
const budgetAt = (position) => Math.round(lowest * (highest / lowest) ** position);
const stageIndex = () => stages.findLastIndex((stage) => stage.budget <= budget);

function element(tag, className, ...children) {
  const node = document.createElement(tag);
  node.className = className;
  node.append(...children);
  return node;
}

/** A stage stores each of its lists as runs, a start and a length, of one that all stages share. */
function unshare(stage, name) {
  const list = LISTS.indexOf(name);
  const runs = stage.runs[list];
  return runs.flatMap((start, index) =>
    index % 2 ? [] : sweep.shared[list].slice(start, start + runs[index + 1]));
}

/** Right-to-left text is kept from changing places with its neighbours. */
function isolated(text, className = "") {
  const parts = text.split(DIRECTION_MARK).map((part, index) => {
    if (index % 2 === 0) return part;
    const mark = element("span", "mark", part);
    mark.dataset.code = `\\u${part.charCodeAt(0).toString(16).padStart(4, "0")}`;
    return mark;
  });
  return element("bdi", className, ...parts);
}

function jsonParts(text) {
  const parts = [];
  let position = 0;
  for (const match of text.matchAll(TOKEN)) {
    const kind = match[2] ? "key" : match[1] ? "string" : "literal";
    parts.push(text.slice(position, match.index), isolated(match[0], kind));
    position = match.index + match[0].length;
  }
  return [...parts, text.slice(position)];
}

/** A line of the command's is one string, but for the cells of a table; one of ours holds several. */
function textParts(text) {
  if (!MAY_TURN.test(text)) return [text];
  return text.split(/(\n)/).flatMap((line) =>
    line.split(line.startsWith("[wb]") ? BETWEEN_VALUES : /( \| )/).map((part) => (part === "\n" ? part : isolated(part))));
}

const partsOf = sweep.isJson ? jsonParts : textParts;

function rowOf(line) {
  const [depth, text, kind, group] = line;
  const row = element("div", `line ${kind}`);
  if (kind === "note") {
    row.append(element("span", "", `${text}, ${reasons.get(group)}`));
    row.dataset.group = group;
    row.tabIndex = -1;
  } else {
    row.append(...(kind === "struck" ? [element("del", "", ...partsOf(text))] : partsOf(text)));
  }
  row.style.setProperty("--depth", depth);
  return Object.assign(row, { line });
}

/** Rows that are already there stay put: laying out a thousand anew would make the slider lag. */
function drawOutline(lines) {
  const outline = byId("outline");
  const spare = new Map([...outline.children].map((row) => [row.line, row]));
  const rows = lines.map((line) => {
    const row = spare.get(line) ?? rowOf(line);
    spare.delete(line);
    return row;
  });
  const wanted = new Set(rows);
  for (const row of [...outline.children]) {
    if (!wanted.has(row)) row.remove();
  }
  let next = outline.firstChild;
  for (const row of rows) {
    if (row === next) next = next.nextSibling;
    else outline.insertBefore(row, next);
  }
}

function drawVerdict(words) {
  byId("verdicts").replaceChildren(...sweep.questions.map((question, index) => {
    const [good, answer] = words[index];
    const [kind, mark] = ANSWERS.get(good);
    return element("div", "", element("dt", "", question), element("dd", kind, element("i", "", mark), answer));
  }));
  byId("next-step").textContent = words[sweep.questions.length];
}

/** Each omission is four fields: the group of its lines in the outline, where, what and why. */
function drawOmissions(fields) {
  const rows = [];
  for (let index = 0; index < fields.length; index += 4) {
    const [group, where, what, why] = fields.slice(index, index + 4);
    if (!group) {
      rows.push(element("li", "", why));
      continue;
    }
    reasons.set(group, why);
    const button = Object.assign(element("button", "", isolated(where)), { type: "button", title: "Go to this cut" });
    let visits = 0;
    button.addEventListener("click", () => jumpTo(group, visits++));
    rows.push(element("li", "", button, `${what}, ${why}.`));
  }
  byId("omissions").replaceChildren(...(rows.length ? rows : [element("li", "", "Nothing was cut.")]));
}

/** Where a group has several cuts, each visit goes to the next. */
function jumpTo(group, visit) {
  showView("outline");
  const notes = byId("outline").querySelectorAll(`[data-group="${group}"]`);
  const note = notes[visit % notes.length];
  const covered = getComputedStyle(controls).position === "sticky" ? controls.offsetHeight : 0;
  note.focus({ preventScroll: true });
  scrollBy(0, note.getBoundingClientRect().top - (covered + innerHeight) / 2);
}

function showView(chosen) {
  for (const view of VIEWS) {
    byId(view).hidden = view !== chosen;
    byId(`show-${view}`).setAttribute("aria-pressed", view === chosen);
  }
  drawLegend();
}

function drawLegend() {
  byId("legend").hidden = byId("outline").hidden || !byId("outline").querySelector(".note");
}

function drawSizes(bytes) {
  const raw = sweep.rawBytes ?? 0;
  const widest = Math.max(raw, stages.at(-1).bytes);
  byId("size").textContent = `${number(bytes)} B`;
  byId("bar").style.width = percent(bytes / widest);
  byId("raw-bar").style.width = percent(raw / widest);
  byId("raw-bar").hidden = !raw;
  const times = (raw / bytes).toLocaleString("en-US", { maximumFractionDigits: raw < 10 * bytes ? 1 : 0 });
  byId("share").textContent =
    raw > bytes ? `${times}× smaller than the raw output` : raw ? "No smaller than the raw output" : "";
}

function draw() {
  const index = stageIndex();
  const stage = stages[index];
  const upTo = (stages[index + 1]?.budget ?? highest + 1) - 1;
  byId("slider").value = positionOf(budget);
  byId("slider").setAttribute("aria-valuetext", `${number(budget)} bytes`);
  byId("budget").removeAttribute("aria-invalid");
  byId("previous").disabled = index === 0;
  byId("next").disabled = index === stages.length - 1;
  byId("range").textContent = `Envelope ${number(index + 1)} of ${number(stages.length)}, ` +
    `for budgets from ${number(stage.budget)} to ${number(upTo)}`;
  if (stage === drawn) return;
  drawn = stage;
  drawSizes(stage.bytes);
  drawVerdict(unshare(stage, "words"));
  drawOmissions(unshare(stage, "omissions"));
  drawOutline(unshare(stage, "lines"));
  drawLegend();
  const exact = unshare(stage, "text").join(sweep.separator);
  byId("exact").replaceChildren(...(MAY_TURN.test(exact) ? partsOf(exact) : [exact]));
}

function drawScale() {
  const placed = (node, value) => {
    node.style.left = percent(positionOf(value));
    return node;
  };
  // Ticks closer than a pixel or so would only cost time.
  const ticks = new Map(stages.slice(1).map(({ budget }) => [Math.round(600 * positionOf(budget)), budget]));
  byId("ticks").append(...[...ticks.values()].map((value) => placed(element("i", ""), value)));
  for (let value = lowest; value <= highest; value *= 2) {
    byId("marks").append(placed(element("span", "", number(value)), value));
  }
  const dropped = positionOf(sweep.answerBudget ?? highest);
  byId("slider").style.setProperty("--dropped", dropped);
  if (dropped) byId("slider").title = "In the red part, the answer is dropped.";
}

function moveTo(value) {
  budget = typed = Math.min(Math.max(value, lowest), highest);
  byId("budget").value = number(budget);
  draw();
}

function step(direction) {
  moveTo(stages[stageIndex() + direction]?.budget ?? (direction > 0 ? highest : lowest));
}

const KEYS = {
  ArrowLeft: () => step(-1),
  ArrowDown: () => step(-1),
  ArrowRight: () => step(1),
  ArrowUp: () => step(1),
  PageDown: () => moveTo(Math.round(budget / 2)),
  PageUp: () => moveTo(budget * 2),
  Home: () => moveTo(lowest),
  End: () => moveTo(highest),
};

// The keys work wherever the focus is, except that ↑ and ↓ scroll and the number can be edited.
function usesKey({ key, target, altKey, ctrlKey, metaKey, shiftKey }) {
  if (!Object.hasOwn(KEYS, key) || altKey || ctrlKey || metaKey || shiftKey) return false;
  const vertical = key === "ArrowUp" || key === "ArrowDown";
  if (target === byId("budget")) return vertical || key.startsWith("Page");
  return !vertical || target === byId("slider");
}

document.addEventListener("keydown", (event) => {
  if (!usesKey(event)) return;
  event.preventDefault();
  KEYS[event.key]();
});
byId("slider").addEventListener("input", (event) => moveTo(budgetAt(event.target.valueAsNumber)));
for (const [id, direction] of [["previous", -1], ["next", 1]]) {
  byId(id).addEventListener("click", () => {
    step(direction);
    if (byId(id).disabled) byId("slider").focus(); // a disabled button swallows keys
  });
}

function numberTyped() {
  const digits = byId("budget").value.replace(/[,_\s]/g, "");
  return /^\d+$/.test(digits) ? Number(digits) : null;
}

// A number is followed as it is typed, and the field is rewritten only once the typist has done.
byId("budget").addEventListener("input", ({ target }) => {
  const value = numberTyped();
  const legal = lowest <= value && value <= highest;
  if (legal) typed = value;
  budget = value > highest ? highest : typed;
  draw();
  if (legal) return;
  target.setAttribute("aria-invalid", "true");
  byId("range").textContent = `A budget is a whole number from ${number(lowest)} to ` +
    `${number(highest)}. Showing ${number(budget)}.`;
});
const finishTyping = () => moveTo(numberTyped() ?? typed);
byId("budget").addEventListener("blur", finishTyping);
byId("budget").addEventListener("keydown", ({ key }) => key === "Enter" && finishTyping());

for (const view of VIEWS) byId(`show-${view}`).addEventListener("click", () => showView(view));

new ResizeObserver(() => document.body.style.setProperty("--controls", `${controls.offsetHeight}px`))
  .observe(controls);

// Back returns to the budget that was on view, in the slider and the number alike.
addEventListener("beforeunload", () => history.replaceState({ budget }, ""));
addEventListener("pageshow", () => moveTo(budget));

drawScale();
const returned = performance.getEntriesByType("navigation")[0]?.type === "back_forward";
moveTo((returned && history.state?.budget) || budget);
