// Picks the stage that a budget falls in, and draws it. It fits nothing and judges nothing itself.
// Outside text is only ever appended as a text node.
"use strict";

const byId = (id) => document.getElementById(id);
const sweep = JSON.parse(byId("sweep").textContent);
const { stages, highest } = sweep;
const lowest = stages[0].budget;

const ANSWERS = new Map([[true, ["good", "✔"]], [false, ["bad", "✘"]], [null, ["notable", "▲"]]]);
const TOKEN = /("(?:[^"\\]|\\.)*")(: )?|-?\d[\d.e+-]*|true|false|null/g;

let budget = sweep.budget;
let drawn = null;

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
  const runs = stage[name];
  return runs.flatMap((start, index) =>
    index % 2 ? [] : sweep.shared[name].slice(start, start + runs[index + 1]));
}

function coloured(text) {
  const parts = [];
  let position = 0;
  for (const match of text.matchAll(TOKEN)) {
    const kind = match[2] ? "key" : match[1] ? "string" : "literal";
    parts.push(text.slice(position, match.index), element("span", kind, match[0]));
    position = match.index + match[0].length;
  }
  return [...parts, text.slice(position)];
}

function rowOf(line) {
  const [depth, text, kind] = line;
  const parts = kind === "json" ? coloured(text) : [element(kind === "struck" ? "del" : "span", "", text)];
  const row = element("div", `line ${kind}`, ...parts);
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
  byId("verdicts").replaceChildren(...sweep.questions.flatMap((question, index) => {
    const [good, answer] = words[index];
    const [kind, mark] = ANSWERS.get(good);
    return [element("dt", "", question), element("dd", kind, element("i", "", mark), answer)];
  }));
  byId("next-step").textContent = words[sweep.questions.length][1];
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
  drawOutline(unshare(stage, "lines"));
  byId("exact").textContent = unshare(stage, "text").join(",");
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
  budget = Math.min(Math.max(value, lowest), highest);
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

byId("slider").addEventListener("input", (event) => moveTo(budgetAt(event.target.valueAsNumber)));
byId("slider").addEventListener("keydown", (event) => {
  if (!Object.hasOwn(KEYS, event.key) || event.altKey || event.ctrlKey || event.metaKey) return;
  event.preventDefault();
  KEYS[event.key]();
});
byId("previous").addEventListener("click", () => step(-1));
byId("next").addEventListener("click", () => step(1));

// A number is followed as it is typed, and the field is not rewritten under the typist's hands.
byId("budget").addEventListener("input", ({ target }) => {
  const typed = Number(target.value.replace(/[,_\s]/g, ""));
  if (Number.isInteger(typed) && lowest <= typed && typed <= highest) {
    budget = typed;
    draw();
  } else {
    target.setAttribute("aria-invalid", "true");
    byId("range").textContent = `A budget is a whole number from ${number(lowest)} to ` +
      `${number(highest)}. Still showing ${number(budget)}.`;
  }
});
byId("budget").addEventListener("blur", () => moveTo(budget));

const VIEWS = ["outline", "exact"];
for (const chosen of VIEWS) {
  byId(`show-${chosen}`).addEventListener("click", () => {
    for (const view of VIEWS) {
      byId(view).hidden = view !== chosen;
      byId(`show-${view}`).setAttribute("aria-pressed", view === chosen);
    }
  });
}

drawScale();
moveTo(budget);
