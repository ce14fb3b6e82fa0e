// Runs a task's check on a changed shop: node check.mjs REPO SCRATCH CODE
import assert from "node:assert/strict";
import { mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { dirname, join } from "node:path";
import { pathToFileURL } from "node:url";

const [repo, scratch, code] = process.argv.slice(2);
const ts = createRequire(join(repo, "package.json"))("typescript");
const source = (path) => readFileSync(join(repo, path), "utf8");

function build(name) {
  const file = join(scratch, name.replace(/\.ts$/, ".js"));
  mkdirSync(dirname(file), { recursive: true });
  writeFileSync(file, ts.transpile(source(join("src", name)), { target: "ES2022", module: "ES2022" }));
  return pathToFileURL(file);
}

try {
  const names = readdirSync(join(repo, "src"), { recursive: true });
  const built = names.filter((name) => name.endsWith(".ts")).map(build);
  writeFileSync(join(scratch, "package.json"), '{"type": "module"}');
  const shop = Object.assign({}, ...(await Promise.all(built.map((file) => import(file)))));
  new Function("assert", "shop", "source", code)(assert, shop, source);
} catch (error) {
  console.error(String(error));
  process.exitCode = 1;
}
