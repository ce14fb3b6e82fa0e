// A full check, answered as `tsc --noEmit --listFiles` would print it.
// Only syntax trees are reused, and only where the text is the same: no verdict is ever carried over.
const overrides = { noEmit: true, noCheck: false, emitDeclarationOnly: false };
let trees = new Map();
let treeOptions;

function readConfig() {
  const problems = [];
  const host = { ...ts.sys, onUnRecoverableConfigFileDiagnostic: (it) => problems.push(it) };
  const config = ts.getParsedCommandLineOfConfigFile(configPath, overrides, host);
  if (treeOptions !== JSON.stringify(config?.options)) trees = new Map();
  treeOptions = JSON.stringify(config?.options);
  return { problems, config };
}

// They must have been parsed under the config that was last read.
function adoptTrees(files) {
  for (const file of files) trees.set(`${file.impliedNodeFormat}:${file.fileName}`, file);
}

function load() {
  const { problems, config } = readConfig();
  if (!config) return { problems };
  const host = ts.createCompilerHost(config.options);
  host.jsDocParsingMode = ts.JSDocParsingMode?.ParseForTypeErrors;
  const parse = host.getSourceFile;
  host.getSourceFile = (name, how, ...rest) => {
    const key = `${how.impliedNodeFormat}:${name}`;
    const known = trees.get(key);
    if (!known || known.text !== host.readFile(name)) trees.set(key, parse(name, how, ...rest));
    return trees.get(key);
  };
  const program = ts.createProgram({
    rootNames: config.fileNames,
    options: config.options,
    projectReferences: config.projectReferences,
    configFileParsingDiagnostics: ts.getConfigFileParsingDiagnostics(config),
    host,
  });
  return { problems, program };
}

function diagnose(program) {
  const { declaration, composite } = program.getCompilerOptions();
  // As in tsc, a stage with errors hides the later ones.
  const stages = [
    () => program.getSyntacticDiagnostics(),
    () => [...program.getOptionsDiagnostics(), ...program.getGlobalDiagnostics()],
    () => program.getSemanticDiagnostics(),
    () => (declaration || composite ? program.getDeclarationDiagnostics() : []),
  ];
  let found = [];
  for (const stage of stages) if (!found.length) found = stage();
  return [...program.getConfigFileParsingDiagnostics(), ...found];
}

function check() {
  const { problems, program } = load();
  const found = ts.sortAndDeduplicateDiagnostics(program ? diagnose(program) : problems);
  const format = { getCurrentDirectory: process.cwd, getCanonicalFileName: String, getNewLine: () => "\n" };
  const files = program ? program.getSourceFiles().map((file) => file.fileName) : [];
  return { status: found.length ? 2 : 0, output: ts.formatDiagnostics(found, format) + files.join("\n") };
}

// What `tsc WORDS` would print, from the same code that the command runs.
function runTsc(words) {
  const report = { status: 0, output: "" };
  const system = { ...ts.sys, write: (text) => (report.output += text), exit: (it) => (report.status = it) };
  ts.executeCommandLine(system, () => {}, words);
  return report;
}

// Checks the old code and drops the result. V8 optimises the checker meanwhile, so the real check is quicker.
async function rehearse(isIdle) {
  const { program } = (await isIdle()) ? load() : {};
  for (const file of program?.getSourceFiles() ?? []) {
    if (!(await isIdle())) return;
    program.getSemanticDiagnostics(file);
  }
}
