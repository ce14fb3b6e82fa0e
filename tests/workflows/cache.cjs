// Stands in for actions/cache, for one file. The keys are matched by act's cache server.
const fs = require("node:fs");

const api = `${process.env.ACTIONS_CACHE_URL}_apis/artifactcache`;
const { INPUT_PATH: path, INPUT_KEY: key } = process.env;
// act gives each job another RUNNER_TEMP. GitHub's is always the same.
const version = Buffer.from(path.replace(process.env.RUNNER_TEMP, "")).toString("hex");

async function find() {
  const keys = [key, process.env["INPUT_RESTORE-KEYS"]].filter(Boolean).join(",");
  const answer = await fetch(`${api}/cache?${new URLSearchParams({ keys, version })}`);
  return answer.status === 200 ? answer.json() : null;
}

const isExact = (found) => found?.cacheKey.toLowerCase() === key.toLowerCase();

async function restore() {
  const found = await find();
  fs.appendFileSync(process.env.GITHUB_OUTPUT, `cache-hit=${isExact(found)}\n`);
  if (found && process.env["INPUT_LOOKUP-ONLY"] !== "true") {
    fs.writeFileSync(path, Buffer.from(await (await fetch(found.archiveLocation)).arrayBuffer()));
  }
}

async function save() {
  if (isExact(await find())) return;
  const body = fs.readFileSync(path);
  const post = (url, fields) => fetch(url, { method: "POST", body: JSON.stringify(fields) });
  const { cacheId } = await (await post(`${api}/caches`, { key, version, cacheSize: body.length })).json();
  const headers = { "Content-Range": `bytes 0-${body.length - 1}/*` };
  await fetch(`${api}/caches/${cacheId}`, { method: "PATCH", headers, body });
  await post(`${api}/caches/${cacheId}`, { size: body.length });
}
