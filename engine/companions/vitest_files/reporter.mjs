// A Vitest reporter that writes one JSON line for each outcome to the file WORKBENCH_REPORT.
import { openSync, readFileSync, writeFileSync } from "node:fs";
import { isAbsolute, join, relative } from "node:path";
import { pathToFileURL } from "node:url";
import { inspect, stripVTControlCharacters } from "node:util";

const FRAME = /^ +at (?:.*? \(|async )?(?:file:\/\/)?(.*?):(\d+):\d+\)?$/gm;
const MOST_CHARACTERS = 100_000; // of a message or a detail
const MOST_CAUSES = 5;

export default class WorkbenchReporter {
  report = openSync(process.env.WORKBENCH_REPORT, "w");
  reported = new Set();

  async onInit(vitest) {
    this.vitest = vitest;
    if (vitest.config.reporters.length > 1) return; // the command line names others
    const reporters = await configuredReporters(vitest);
    vitest.reporters.push(...reporters);
    await Promise.all(reporters.map((reporter) => reporter.onInit?.(vitest)));
  }

  onTestModuleEnd(module) {
    this.reportFile(module.task);
  }

  onTestRunEnd() {
    if (this.hasFinished) return;
    this.hasFinished = true;
    const { config, snapshot, state } = this.vitest;
    for (const file of state.getFiles()) this.reportFile(file);
    const remarks = [];
    for (const error of state.getUnhandledErrors()) {
      const test = ["Unhandled error", shown(error?.VITEST_TEST_PATH)].filter(Boolean).join(" in ");
      if (config.dangerouslyIgnoreUnhandledErrors) remarks[0] = "Unhandled errors were ignored.";
      else this.write([{ outcome: "error", test, failure: failureOf([error]) }]);
    }
    const { unchecked, filesRemoved, didUpdate } = snapshot.summary;
    if ((unchecked || filesRemoved) && !didUpdate) {
      remarks.push("Some snapshots are obsolete: `vitest run -u` removes them.");
    }
    this.write([{ finished: true, remarks }]);
  }

  // Vitest 2 has only this hook, and Vitest 4 only the one above.
  onFinished() {
    this.onTestRunEnd();
  }

  reportFile(file) {
    if (this.reported.has(file)) return;
    this.reported.add(file);
    const project = file.projectName ? `[${file.projectName}] ` : "";
    this.write([...outcomesOf(file, project + shown(file.filepath))]);
  }

  write(events) {
    writeFileSync(this.report, events.map((event) => JSON.stringify(event) + "\n").join(""));
  }
}

// --reporter replaces the reporters of the config, so this makes them as Vitest would have.
async function configuredReporters(vitest) {
  const part = (file) => import(pathToFileURL(join(vitest.distPath, file)));
  const sinceVersion4 = (await part("node.js")).ReportersMap;
  const builtIn = sinceVersion4 ?? (await part("reporters.js")).ReportersMap;
  const entries = [(vitest.vite ?? vitest.server).config.test?.reporters ?? []].flat();
  if (!entries.length) {
    entries.push("default", ...(process.env.GITHUB_ACTIONS === "true" ? ["github-actions"] : []));
  }
  const made = entries.map(async (entry) => {
    const [name, options = {}] = [entry].flat();
    if (typeof name !== "string") return entry;
    const path = name === "html" ? "@vitest/ui/reporter" : name;
    const load = () => vitest.import?.(path) ?? vitest.runner.executeId(path);
    return new (builtIn[name] ?? (await load()).default)(options);
  });
  return Promise.all(made);
}

function* outcomesOf(task, test) {
  const { state, errors = [] } = task.result ?? {};
  if (task.tasks) {
    // A file's or suite's own error: it did not load, or a hook such as beforeAll threw.
    if (errors.length) yield { outcome: "error", test, failure: failureOf(errors) };
    for (const child of task.tasks) yield* outcomesOf(child, `${test} > ${child.name}`);
  } else if (state === "fail") {
    yield { outcome: "failed", test, failure: failureOf(errors, task.logs) };
  } else {
    yield { outcome: state === "pass" ? "passed" : "skipped" };
  }
}

// The keys are the keywords of TestReport.report.
function failureOf(errors, logs = []) {
  const causes = [];
  for (let at = errors[0]?.cause; at && causes.length < MOST_CAUSES; at = at.cause) causes.push(at);
  const frames = framesOf(errors[0]);
  const parts = [
    ...errors.flatMap((error) => [headlineOf(error), error?.diff, error?.frame]),
    ...causes.map((cause) => `Caused by: ${headlineOf(cause)}`),
    ...frames.map((frame) => `${placeOf(frame)}: ${sourceOf(frame)}`),
    ...logs.map((log) => `${log.type}: ${log.content}`),
  ];
  const lines = [...new Set(parts)].flatMap((part) => plain(part ?? "").split("\n"));
  const [message = "failed", ...detail] = lines.filter((line) => line.trim());
  const rest = message.endsWith(":") && detail.length ? ` ${detail.shift().trim()}` : "";
  return {
    location: frames.length ? placeOf(frames[0]) : null,
    message: message + rest,
    detail: detail.join("\n").slice(0, MOST_CHARACTERS),
    root_cause: causes.length ? plain(headlineOf(causes.at(-1))) : null,
  };
}

function headlineOf(error) {
  if (error?.message !== undefined) return `${error.name ?? "Error"}: ${error.message}`;
  return typeof error === "string" ? error : inspect({ ...error }, { breakLength: Infinity });
}

function framesOf(error) {
  const parsed = () =>
    [...String(error?.stack).matchAll(FRAME)].map(([, file, line]) => ({ file, line }));
  const frames = error?.stacks ?? parsed();
  return frames.filter(({ file }) => isAbsolute(file) && !file.includes("/node_modules/"));
}

function placeOf({ file, line }) {
  return `${shown(file)}:${line}`;
}

function sourceOf({ file, line }) {
  try {
    return readFileSync(file, "utf8").split("\n")[line - 1].trim();
  } catch {
    return ""; // a virtual module
  }
}

function shown(path) {
  return path && relative(process.cwd(), path);
}

function plain(text) {
  return stripVTControlCharacters(String(text).slice(0, MOST_CHARACTERS));
}
