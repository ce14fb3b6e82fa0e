// Loads TypeScript from V8 bytecode that an earlier run kept, which saves a quarter of a small compile.
// Node's own compile cache leaves out functions that compile on first call, and Node 20 has none.
const fs = require("fs");
const path = require("path");
const { createRequire, wrap } = require("module");

// V8 checks only the length of the source and of the bytecode, and crashes on bytecode that is damaged.
const digestOf = (bytes) => require("crypto").createHash("sha256").update(bytes).digest("hex");
const DIGEST_LENGTH = 64;

function readIfWhole(file) {
  try {
    const content = fs.readFileSync(file);
    const bytecode = content.subarray(DIGEST_LENGTH);
    return content.toString("ascii", 0, DIGEST_LENGTH) === digestOf(bytecode) ? bytecode : undefined;
  } catch {
    return undefined;
  }
}

// Gives the module, and a function to call once it has done real work. With no folder, nothing is kept.
function requireCached(library, folder) {
  if (!folder) return [require(library), () => {}];
  const filename = require.resolve(library);
  const source = fs.readFileSync(filename);
  const cache = path.join(folder, `${digestOf(source)}-${process.version}-${process.arch}`);
  const cachedData = readIfWhole(cache);
  const script = new (require("vm").Script)(wrap(source.toString()), { filename, cachedData });
  const loaded = { exports: {} };
  script.runInThisContext()(loaded.exports, createRequire(filename), loaded, filename, path.dirname(filename));

  let isKept = script.cachedDataRejected === false;
  function keep() {
    if (isKept) return;
    isKept = true;
    try {
      fs.mkdirSync(folder, { recursive: true, mode: 0o700 });
      const bytecode = script.createCachedData();
      fs.writeFileSync(cache, Buffer.concat([Buffer.from(digestOf(bytecode)), bytecode]));
    } catch {
      // A read-only home only makes the next run slower.
    }
  }
  return [loaded.exports, keep];
}
