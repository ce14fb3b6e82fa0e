// Loads TypeScript from V8 bytecode that an earlier run kept, which saves a quarter of a small compile.
// Node's own compile cache leaves out functions that compile on first call, and Node 20 has none.
const fs = require("fs");
const path = require("path");
const { createRequire, wrap } = require("module");

// Gives the module, and a function to call once it has done real work. With no folder, nothing is kept.
function requireCached(library, folder) {
  if (!folder) return [require(library), () => {}];
  const filename = require.resolve(library);
  const source = fs.readFileSync(filename);
  // V8 checks only the source's length.
  const digest = require("crypto").createHash("sha256").update(source).digest("hex");
  const cache = path.join(folder, `${digest}-${process.version}-${process.arch}`);
  const cachedData = fs.existsSync(cache) ? fs.readFileSync(cache) : undefined;
  const script = new (require("vm").Script)(wrap(source.toString()), { filename, cachedData });
  const loaded = { exports: {} };
  script.runInThisContext()(loaded.exports, createRequire(filename), loaded, filename, path.dirname(filename));

  let isKept = script.cachedDataRejected === false;
  function keep() {
    if (isKept) return;
    isKept = true;
    try {
      fs.mkdirSync(folder, { recursive: true, mode: 0o700 });
      fs.writeFileSync(`${cache}.${process.pid}`, script.createCachedData());
      fs.renameSync(`${cache}.${process.pid}`, cache);
    } catch {
      // A read-only home only makes the next run slower.
    }
  }
  return [loaded.exports, keep];
}
