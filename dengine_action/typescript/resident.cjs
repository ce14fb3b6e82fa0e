// Keeps the repo's TypeScript loaded, and runs tsc's own command line in it. Each line on stdin is a request.
const { resolve } = require("path");
const ts = require(process.argv[1]);
const reader = { ...ts.sys, onUnRecoverableConfigFileDiagnostic() {} };
let requests = 0;
// What the last command parsed. Only a glance at the same command reads it.
let parsed = {};

// traceResolution would fill the pipe while nobody reads it.
ts.sys.write = () => {};

function tsc({ folder, words }) {
  const report = { status: 0, output: "" };
  const write = (text) => (report.output += text);
  const system = { ...ts.sys, getCurrentDirectory: () => folder, write, exit: (it) => (report.status = it) };
  parsed = {};
  ts.executeCommandLine(system, (program) => program.getSourceFiles && remember(program, folder), words);
  return report;
}

function remember(program, folder) {
  const files = new Map(program.getSourceFiles().map((file) => [file.fileName, file]));
  parsed = { files, key: keyOf(program.getCompilerOptions(), folder) };
}

const keyOf = (options, folder) => JSON.stringify([folder, Object.entries(options).sort()]);

function programOf(config, given, folder) {
  const { options, fileNames, projectReferences, errors } = ts.getParsedCommandLineOfConfigFile(config, given, reader);
  const host = { ...ts.createCompilerHost(options), jsDocParsingMode: ts.JSDocParsingMode.ParseForTypeErrors };
  const parse = host.getSourceFile;
  const known = parsed.key === keyOf(options, folder) ? parsed.files : new Map();
  host.getCurrentDirectory = () => folder;
  host.getSourceFile = (name, how, ...rest) => {
    const file = known.get(name);
    const isSame = file && !file.redirectInfo && file.impliedNodeFormat === how.impliedNodeFormat;
    return isSame && file.text === host.readFile(name) ? file : parse(name, how, ...rest);
  };
  const rootNames = fileNames;
  return ts.createProgram({ rootNames, options, projectReferences, host, configFileParsingDiagnostics: errors });
}

// Checks only the changed files, those that import them, and the suspects. It may miss an error.
function glance(request) {
  const { folder, words, changed, suspects } = request;
  const given = ts.convertToOptionsWithAbsolutePaths(ts.parseCommandLine(words).options, (it) => resolve(it));
  const project = given.project ?? ts.findConfigFile(folder, ts.sys.fileExists) ?? folder;
  const config = ts.sys.directoryExists(project) ? resolve(project, "tsconfig.json") : project;
  if (!ts.sys.fileExists(config)) return tsc(request);
  const program = programOf(config, given, folder);
  const stoppers = ["ConfigFileParsing", "Syntactic", "Options", "Global"];
  if (stoppers.some((kind) => program[`get${kind}Diagnostics`]().length)) return tsc(request);
  remember(program, folder);
  const importers = changed.flatMap((path) => program.getFileIncludeReasons().get(path) ?? []).map((it) => it.file);
  const files = [...new Set([...changed, ...importers, ...suspects])].map((it) => it && program.getSourceFile(it));
  const errors = files.filter(Boolean).flatMap((file) => program.getSemanticDiagnostics(file));
  const paths = { getCurrentDirectory: () => folder, getCanonicalFileName: (it) => it, getNewLine: () => "\n" };
  const listed = program.getSourceFiles().map((file) => `${file.fileName}\n`);
  return { status: errors.length ? 2 : 0, output: ts.formatDiagnostics(errors, paths) + listed.join("") };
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
  if (!(await isIdle())) return;
  const program = programOf(config, {}, folder);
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
