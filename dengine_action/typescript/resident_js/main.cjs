// Keeps the repo's TypeScript loaded. Each line on stdin is a request; all but `take` get a line in answer.
// It runs appended to the other files of this folder.
const [library, cacheFolder] = process.argv.slice(1);
const [ts, keepBytecode] = requireCached(library, cacheFolder);
let configPath;
let service;
let requests = 0;

// traceResolution would fill the pipe while nobody reads it.
ts.sys.write = () => {};

// Marked with its request's number, because anything that NODE_OPTIONS loads may print too.
function answer(body) {
  process.stdout.write(`\ndengine-answer-${requests} ${JSON.stringify(body)}\n`);
}

function afterWork(report) {
  keepBytecode();
  answer(report);
}

const commands = {
  take({ config }) {
    configPath = config;
    const before = requests;
    rehearse(async () => {
      // Twice, because the event loop may not look at stdin before the first.
      await new Promise(setImmediate);
      await new Promise(setImmediate);
      return requests === before;
    });
  },
  check() {
    if (service) adoptTrees(service.treesOfTheProject());
    service = undefined;
    afterWork(check());
  },
  tsc({ words }) {
    afterWork(runTsc(words));
  },
  startService() {
    if (configPath) readConfig();
    service = startService(answer);
    answer({ success: true });
  },
};

require("readline")
  .createInterface({ input: process.stdin })
  .on("line", (line) => {
    requests += 1;
    const request = JSON.parse(line);
    if (request.command in commands) commands[request.command](request.arguments);
    else service.onMessage(line);
  })
  .on("close", process.exit);
