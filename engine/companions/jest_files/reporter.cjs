// A Jest reporter that writes the parts of `jest --json` to the file WORKBENCH_REPORT, one a line.
//
// Node loads this file first, by NODE_OPTIONS, and it adds itself to the config that Jest has read.
// The flag --reporters would replace the project's own reporters.
const { openSync, writeFileSync } = require("node:fs");
const Module = require("node:module");

const path = process.env.WORKBENCH_REPORT;
const load = Module._load;

Module._load = function (request, ...rest) {
  const loaded = load.call(this, request, ...rest);
  if (request !== "jest-config") return loaded;
  const readConfigs = async (...args) => withReporter(await loaded.readConfigs(...args));
  return Object.create(loaded, { readConfigs: { value: readConfigs } });
};

function withReporter(configs) {
  // Tests, and any Jest that they start, run as they would without this file.
  Module._load = load;
  delete process.env.WORKBENCH_REPORT;
  const options = process.env.NODE_OPTIONS?.replace(/ --require "[^"]*reporter\.cjs"/, "");
  if (options) process.env.NODE_OPTIONS = options;
  else delete process.env.NODE_OPTIONS;

  const reporters = [[__filename, {}], ...(configs.globalConfig.reporters ?? [["default", {}]])];
  return { ...configs, globalConfig: Object.freeze({ ...configs.globalConfig, reporters }) };
}

module.exports = class WorkbenchReporter {
  constructor() {
    this.report = openSync(path, "w");
    this.write({ folder: process.cwd() });
  }

  onTestResult(_, { testFilePath, failureMessage, testResults }) {
    const assertionResults = testResults.map(({ status, ancestorTitles, title, failureMessages }) =>
      status === "failed" ? { status, ancestorTitles, title, failureMessages } : { status },
    );
    this.write({ name: testFilePath, message: failureMessage ?? "", assertionResults });
  }

  onRunComplete(_, { snapshot, wasInterrupted, runExecError }) {
    if (!runExecError) this.write({ testResults: [], snapshot, wasInterrupted });
  }

  write(part) {
    writeFileSync(this.report, JSON.stringify(part) + "\n");
  }
};
