// Keeps the repo's TypeScript loaded. Each line on stdin is a request, and gets one line of JSON in answer.
// It runs appended to the other files of this folder.
const [library, configPath, cacheFolder] = process.argv.slice(1);
const [ts, keepBytecode] = requireCached(library, cacheFolder);
let wasAsked = false;
let service;

function answer(body) {
  process.stdout.write(JSON.stringify(body) + "\n");
}

function afterWork(report) {
  keepBytecode();
  answer(report);
}

const commands = {
  check() {
    if (service) adoptTrees(service.treesOfTheProject());
    service = undefined;
    afterWork(check());
  },
  tsc({ words }) {
    service = undefined;
    afterWork(runTsc(words));
  },
  startService() {
    if (configPath) readConfig();
    service = startService(answer);
    answer({ success: true });
  },
};

// Twice, because the event loop may not look at stdin before the first.
async function isIdle() {
  await new Promise(setImmediate);
  await new Promise(setImmediate);
  return !wasAsked;
}

require("readline")
  .createInterface({ input: process.stdin })
  .on("line", (line) => {
    wasAsked = true;
    const request = JSON.parse(line);
    if (request.command in commands) commands[request.command](request.arguments);
    else service.onMessage(line);
  })
  .on("close", process.exit);
if (configPath) rehearse(isIdle);
