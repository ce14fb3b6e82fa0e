// tsserver's own session, hosted here so that the check that follows an edit need not parse the project again.
function startService(answer) {
  const nothing = () => {};
  const unwatched = () => ({ close: nothing });
  const logs = ["close", "hasLevel", "loggingEnabled", "perftrc", "info", "startGroup", "endGroup", "msg"];

  class Service extends ts.server.Session {
    send(message) {
      if (message.type === "response") answer(message);
    }

    // Open files are left out: they are parsed by increments, from text that is not on the disk.
    treesOfTheProject() {
      const projects = [...this.projectService.configuredProjects.values()];
      const project = projects.find((it) => it.getConfigFilePath() === configPath);
      const files = project?.getLanguageService(false).getProgram()?.getSourceFiles() ?? [];
      const isOpen = (file) => this.projectService.getScriptInfo(file.fileName)?.isScriptOpen();
      return files.filter((file) => !file.redirectInfo && !isOpen(file));
    }
  }

  // A session lasts for one edit, and each request brings it up to date, so it needs no watcher or timer.
  const timers = { setTimeout: nothing, clearTimeout: nothing, setImmediate: nothing, clearImmediate: nothing };
  return new Service({
    host: { ...ts.sys, ...timers, watchFile: unwatched, watchDirectory: unwatched, require: undefined },
    logger: Object.fromEntries([...logs, "getLogFileName"].map((name) => [name, nothing])),
    cancellationToken: ts.server.nullCancellationToken,
    typingsInstaller: ts.server.nullTypingsInstaller,
    useSingleInferredProject: true,
    byteLength: Buffer.byteLength,
    hrtime: process.hrtime,
  });
}
