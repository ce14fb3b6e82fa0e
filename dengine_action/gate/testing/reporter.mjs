// Writes node:test's results in Jest's format. Node's own JUnit report names no file before Node 24.
export default async function* report(events) {
  const files = new Map();
  const titles = [];
  for await (const { type, data } of events) {
    const name = data.file?.replace(/^file:\/\//, "");
    if (!name) continue;
    if (!files.has(name)) files.set(name, { name, status: "passed", message: "", assertionResults: [] });
    const file = files.get(name);
    const error = data.details?.error;
    if (type === "test:start") titles[data.nesting] = data.name;
    if (type === "test:stderr") file.message += data.message;
    if (type !== "test:pass" && type !== "test:fail") continue;
    if (data.skip || data.todo || error?.failureType === "subtestsFailed") continue;
    if (data.nesting === 0 && name.endsWith(data.name.replace(/^\.\//, "")) && /\.\w+$/.test(data.name)) {
      if (error) file.status = "failed";
    } else if (error || data.details?.type !== "suite") {
      file.assertionResults.push({
        ancestorTitles: titles.slice(0, data.nesting),
        title: data.name,
        status: error ? "failed" : "passed",
        failureMessages: error ? [String(error.cause?.stack ?? error.message)] : [],
      });
    }
  }
  yield JSON.stringify({ testResults: [...files.values()] });
}
