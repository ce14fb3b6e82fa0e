// Keeps the repo's TypeScript loaded, and runs tsc's own command line in it. Each line on stdin is a request.
const ts = require(process.argv[1]);
let requests = 0;

// traceResolution would fill the pipe while nobody reads it.
ts.sys.write = () => {};

function tsc({ folder, words }) {
  process.chdir(folder);
  const report = { status: 0, output: "" };
  const write = (text) => (report.output += text);
  const system = { ...ts.sys, getCurrentDirectory: () => folder, write, exit: (it) => (report.status = it) };
  ts.executeCommandLine(system, () => {}, words);
  // Marked with its request's number, because anything that NODE_OPTIONS loads may print too.
  process.stdout.write(`\ndengine-answer-${requests} ${JSON.stringify(report)}\n`);
}

// Checks the old code until a request comes, and drops it all. What stays is V8's optimised checker.
async function rehearse({ config }) {
  const before = requests;
  async function isIdle() {
    // Twice, because the event loop may not look at stdin before the first.
    await new Promise(setImmediate);
    await new Promise(setImmediate);
    return requests === before;
  }
  if (!(await isIdle())) return;
  const reader = { ...ts.sys, onUnRecoverableConfigFileDiagnostic() {} };
  const parsed = ts.getParsedCommandLineOfConfigFile(config, {}, reader);
  const host = { ...ts.createCompilerHost(parsed.options), jsDocParsingMode: ts.JSDocParsingMode.ParseForTypeErrors };
  const program = ts.createProgram({ rootNames: parsed.fileNames, options: parsed.options, host });
  for (const file of program.getSourceFiles()) {
    if (!(await isIdle())) return;
    program.getSemanticDiagnostics(file);
  }
}

require("readline")
  .createInterface({ input: process.stdin })
  .on("line", (line) => {
    requests += 1;
    const request = JSON.parse(line);
    if (request.words) tsc(request);
    else rehearse(request).catch(() => {});
  })
  .on("close", process.exit);
