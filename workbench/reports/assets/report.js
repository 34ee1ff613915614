// Picks the stage that a budget falls in, and draws it. It fits nothing and judges nothing itself.
// Outside text is only ever appended as a text node.
"use strict";

const byId = (id) => document.getElementById(id);
const sweep = JSON.parse(byId("sweep").textContent);
const { highest } = sweep;
const LISTS = ["lines", "text", "words", "omissions"];
const stages = [];
// A stage's runs are stored as differences from those of the stage before it.
for (const [budget, upTo, bytes, ...differences] of sweep.stages) {
  const earlier = stages.at(-1)?.runs;
  const runs = differences.map((list, n) => list.map((value, at) => value + (earlier?.[n][at] ?? 0)));
  stages.push({ budget, upTo, bytes, runs });
}
const lowest = stages[0].budget;
const controls = document.querySelector(".controls");

const VIEWS = ["outline", "exact"];
const ANSWERS = new Map([[true, ["good", "✔"]], [false, ["bad", "✘"]], [null, ["notable", "▲"]]]);
// A sample of what was cut may end in the middle of a string.
const TOKEN = /("(?:[^"\\]|\\.)*"?)(: ?)?|-?\d[\d.e+-]*|true|false|null/g;
const BETWEEN_VALUES = /(, )/;
// A command's words are separate things. It starts with a program, and no colon ends that.
const COMMAND = /^(?:"|[$+>] )?[a-z.\/][\w.\/+-]* [^:]*$/;
const LETTERS = String.raw`[\u0590-\u061b\u061d-\u08ff\ufb1d-\ufefc\u{10800}-\u{10fff}\u{1e800}-\u{1efff}]+`;
const WORD = String.raw`${LETTERS}(?:[\u200c\u200d'"]${LETTERS})*`;
const TURNED_WORD = new RegExp(`(${WORD})`, "u");
const TURNED_PHRASE = new RegExp(String.raw`(${WORD}(?:(?:-|[,.?!]? (?:\d+ )?)${WORD})*)`, "u");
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

/** A right-to-left phrase reads as it should, and never changes places with what is around it. */
function isolated(text, isCommand = COMMAND.test(text)) {
  if (!MAY_TURN.test(text)) return [text];
  return text.split(DIRECTION_MARK).flatMap((part, index) => {
    if (index % 2 === 0) {
      const pieces = part.split(isCommand ? TURNED_WORD : TURNED_PHRASE);
      return pieces.map((piece, at) => (at % 2 ? element("bdi", "", piece) : piece));
    }
    const mark = element("span", "mark", part);
    mark.dataset.code = `\\u${part.charCodeAt(0).toString(16).padStart(4, "0")}`;
    return mark;
  });
}

function jsonParts(text) {
  const parts = [];
  let position = 0;
  for (const match of text.matchAll(TOKEN)) {
    const kind = match[2] ? "key" : match[1] ? "string" : "literal";
    parts.push(text.slice(position, match.index), element("span", kind, ...isolated(match[0])));
    position = match.index + match[0].length;
  }
  return [...parts, text.slice(position)];
}

/** In a line of ours, a comma parts two values. */
function textParts(text) {
  return text.split(/(\n)/).flatMap((line) => (line.startsWith("[wb]") ? line.split(BETWEEN_VALUES) : line))
    .flatMap((part) => isolated(part));
}

const partsOf = sweep.isJson ? jsonParts : textParts;

function rowOf(line) {
  const [depth, text, kind, group] = line;
  const row = element("div", `line ${kind}`);
  if (kind === "note") {
    row.append(element("span", "", `${text}. ${reasons.get(group)}`));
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
    return element("div", "", element("dt", "", question), element("dd", kind, element("i", "", mark), element("span", "", ...isolated(answer))));
  }));
  byId("next-step").textContent = words[sweep.questions.length];
}

/** Each omission is four fields: the group of its lines or the mark in them, where, what and why. */
function drawOmissions(fields) {
  const rows = [];
  for (let index = 0; index < fields.length; index += 4) {
    const [sought, where, what, why] = fields.slice(index, index + 4);
    const row = element("li", "", ...isolated(what ? `${what}. ${why}` : why));
    rows.push(row);
    if (!where) continue;
    reasons.set(sought, why);
    const button = Object.assign(element("button", "", ...isolated(where)), { type: "button", title: "Go to this cut" });
    let visits = 0;
    button.addEventListener("click", () => jumpTo(sought, visits++));
    row.prepend(button);
  }
  byId("omissions").replaceChildren(...(rows.length ? rows : [element("li", "", "Nothing was cut.")]));
}

/** Where there are several places, each visit goes to the next. */
function jumpTo(sought, visit) {
  showView("outline");
  const isPlace = ({ line: [, text, kind, group], nextSibling }) => (typeof sought === "string"
    ? ["json", "text"].includes(kind) && text.includes(sought) && !/^"summary"/i.test(text)
    : group === sought && nextSibling?.line[3] !== sought);
  const places = [...byId("outline").children].filter(isPlace);
  const row = places[visit % places.length];
  row.tabIndex = -1;
  row.focus({ preventScroll: true });
  const { top, height } = row.getBoundingClientRect();
  scrollBy(0, top - coveredHeight() - Math.max(innerHeight - coveredHeight() - height, 0) / 2);
}

function coveredHeight() {
  return getComputedStyle(controls).position === "sticky" ? controls.offsetHeight : 0;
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
  byId("slider").value = positionOf(budget);
  byId("slider").setAttribute("aria-valuetext", `${number(budget)} bytes`);
  byId("budget").removeAttribute("aria-invalid");
  byId("previous").disabled = index === 0;
  byId("next").disabled = index === stages.length - 1;
  byId("range").textContent = `Envelope ${number(index + 1)} of ${number(stages.length)}, ` +
    `for budgets from ${number(stage.budget)} to ${number(stage.upTo)}` +
    (budget > stage.upTo ? `. The one for ${number(budget)} is not in this page: this is the nearest.` : "");
  remember();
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
  const dropped = positionOf(sweep.safeBudget ?? highest);
  byId("slider").style.setProperty("--dropped", dropped);
  if (dropped) byId("slider").title = "In the red part, the answer or some of its errors are lost.";
}

function moveTo(value) {
  budget = typed = Math.min(Math.max(value, lowest), highest);
  byId("budget").value = number(budget);
  draw();
}

// A page that was written anew opens at its own budget.
const STORAGE_KEY = `${location.pathname} ${sweep.budget} ${stages.length}`;

function remember() {
  try {
    sessionStorage.setItem(STORAGE_KEY, budget);
  } catch { /* a sandboxed page has no storage */ }
}

function remembered() {
  try {
    const isReturn = performance.getEntriesByType("navigation")[0]?.type !== "navigate";
    return isReturn && Number(sessionStorage.getItem(STORAGE_KEY));
  } catch {
    return null;
  }
}

const turnPage = (direction) => scrollBy(0, direction * 0.9 * (innerHeight - coveredHeight()));

function step(direction) {
  moveTo(stages[stageIndex() + direction]?.budget ?? (direction > 0 ? highest : lowest));
}

const KEYS = {
  ArrowLeft: () => step(-1),
  ArrowDown: () => step(-1),
  ArrowRight: () => step(1),
  ArrowUp: () => step(1),
  PageDown: () => turnPage(1),
  PageUp: () => turnPage(-1),
  Home: () => moveTo(lowest),
  End: () => moveTo(highest),
};

// A key that scrolls a page still does, unless the focus is on a control that has a use for it.
// The browser's own paging would move the slider, and would skip the lines under the controls.
function usesKey({ key, target, altKey, ctrlKey, metaKey, shiftKey }) {
  if (!Object.hasOwn(KEYS, key) || altKey || ctrlKey || metaKey || shiftKey) return false;
  if (key.startsWith("Page")) return true;
  if (target === byId("budget")) return key === "ArrowUp" || key === "ArrowDown";
  return key === "ArrowLeft" || key === "ArrowRight" || controls.contains(target);
}

document.addEventListener("keydown", (event) => {
  if (!usesKey(event)) return;
  event.preventDefault();
  KEYS[event.key]();
});
byId("slider").addEventListener("input", (event) => {
  budget = budgetAt(event.target.valueAsNumber);
  moveTo(Math.min(budget, stages[stageIndex()].upTo)); // a page may hold only some of the stages
});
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
// Whoever clicks the number means to type another. A part of it can still be selected by dragging.
byId("budget").addEventListener("focus", ({ target }) => target.select());
byId("budget").addEventListener("click", ({ target }) => target.selectionStart === target.selectionEnd && target.select());
const finishTyping = () => moveTo(numberTyped() ?? typed);
byId("budget").addEventListener("blur", finishTyping);
byId("budget").addEventListener("keydown", ({ key, target }) => {
  if (key !== "Enter") return;
  finishTyping();
  target.select();
});

for (const view of VIEWS) byId(`show-${view}`).addEventListener("click", () => showView(view));

new ResizeObserver(() => document.body.style.setProperty("--controls", `${controls.offsetHeight}px`))
  .observe(controls);

// On Back, a browser puts its own values in the slider and the number.
addEventListener("pageshow", () => moveTo(budget));

for (const node of document.querySelectorAll("h1, #commands code")) node.replaceChildren(...isolated(node.textContent, true));
drawScale();
moveTo(remembered() || budget);
