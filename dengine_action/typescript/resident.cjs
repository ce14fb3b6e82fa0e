// Keeps the repo's TypeScript loaded, and runs tsc's own command line in it. Each line on stdin is a request.
const { resolve } = require("path");
const { getHeapStatistics } = require("v8");
const ts = require(process.argv[1]);
const reader = { ...ts.sys, onUnRecoverableConfigFileDiagnostic() {} };
const PATIENCE_MS = 300;
let requests = 0;
// What the last command parsed, by the options that shape a parse. Only a glance reads it.
let parsed = new Map();

// traceResolution would fill the pipe while nobody reads it.
ts.sys.write = () => {};

function tsc({ folder, words }) {
  const report = { status: 0, output: "" };
  const write = (text) => (report.output += text);
  const system = { ...ts.sys, getCurrentDirectory: () => folder, write, exit: (it) => (report.status = it) };
  parsed = new Map();
  ts.executeCommandLine(system, (program) => program.getSourceFiles && remember(program), words);
  return report;
}

const keyOf = (options) => ts.getKeyForCompilerOptions(options, ts.sourceFileAffectingCompilerOptions);

function remember(program) {
  const { used_heap_size: used, heap_size_limit: limit } = getHeapStatistics();
  if (used > limit / 2) return parsed.clear();
  const start = keyOf(program.getCompilerOptions());
  for (const file of program.getSourceFiles()) parsed.set(start + file.fileName, file);
}

function programOf({ options, fileNames: rootNames, projectReferences, errors }, folder) {
  const host = { ...ts.createCompilerHost(options), jsDocParsingMode: ts.JSDocParsingMode.ParseForTypeErrors };
  const [parse, start] = [host.getSourceFile, keyOf(options)];
  host.getCurrentDirectory = () => folder;
  // Nothing has been built.
  host.useSourceOfProjectReferenceRedirect = () => true;
  host.getSourceFile = (name, how, ...rest) => {
    const file = parsed.get(start + name);
    const isAlike = file && !file.redirectInfo && file.impliedNodeFormat === how.impliedNodeFormat;
    return isAlike && file.text === host.readFile(name) ? file : parse(name, how, ...rest);
  };
  return ts.createProgram({ rootNames, options, projectReferences, host, configFileParsingDiagnostics: errors });
}

// Checks only the changed files, those that import them, and the suspects. It may miss an error.
function glance(request) {
  const { folder, words, configs, changed, suspects } = request;
  const given = /^(-b|--build)$/.test(words[0]) ? {} : ts.parseCommandLine(words).options;
  const options = ts.convertToOptionsWithAbsolutePaths(given, (it) => resolve(it));
  const projects = configs.map((it) => ts.getParsedCommandLineOfConfigFile(it, options, reader));
  if (!projects.every(Boolean)) return tsc(request);
  const holds = (project) => [...changed, ...suspects].some((it) => project.fileNames.includes(it));
  const [errors, listed] = [[], []];
  for (const project of projects.length > 1 ? projects.filter(holds) : projects) {
    const program = programOf(project, folder);
    const stoppers = ["ConfigFileParsing", "Syntactic", "Options", "Global"];
    if (stoppers.some((kind) => program[`get${kind}Diagnostics`]().length)) return tsc(request);
    remember(program);
    const reasons = changed.flatMap((path) => program.getFileIncludeReasons().get(path) ?? []);
    const paths = new Set([...changed, ...suspects, ...reasons.flatMap((it) => it.file ?? [])]);
    const files = [...paths].flatMap((it) => program.getSourceFile(it) ?? []);
    errors.push(files.flatMap((file) => program.getSemanticDiagnostics(file)));
    listed.push(program.getSourceFiles().map((file) => `${file.fileName}\n`));
  }
  const style = { getCurrentDirectory: () => folder, getCanonicalFileName: (it) => it, getNewLine: () => "\n" };
  const output = ts.formatDiagnostics(errors.flat(), style) + listed.flat().join("");
  return { status: errors.flat().length ? 2 : 0, output };
}

// Checks the old code until a request comes, and drops it all. What stays is V8's optimised checker.
async function rehearse({ folder, config }) {
  const before = requests;
  async function isIdle() {
    // Twice, because the event loop may not look at stdin before the first.
    await new Promise(setImmediate);
    await new Promise(setImmediate);
    return requests === before;
  }
  // Parsing cannot be interrupted, and would hold up a request that is about to come.
  await new Promise((done) => setTimeout(done, PATIENCE_MS));
  if (!(await isIdle())) return;
  const program = programOf(ts.getParsedCommandLineOfConfigFile(config, {}, reader), folder);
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
    process.chdir(request.folder);
    if (!request.words) return rehearse(request).catch(() => {});
    const report = (request.changed ? glance : tsc)(request);
    // Marked with its request's number, because anything that NODE_OPTIONS loads may print too.
    process.stdout.write(`\ndengine-answer-${requests} ${JSON.stringify(report)}\n`);
  })
  .on("close", process.exit);
