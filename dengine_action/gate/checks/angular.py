"""Angular's compiler, which checks templates too. `ng build` runs the same one before it bundles."""

from dataclasses import dataclass, replace

from dengine_action.gate.check import Check, Report
from dengine_action.gate.checks.tsc import configs_named_by, files_of, report_of
from dengine_action.node.workbench import Workbench
from dengine_action.source.layout import Layout
from dengine_action.source.packages import mapping
from dengine_action.source.scripts.steps import Step
from dengine_action.source.tsconfig import TsConfig, parse_jsonc
from dengine_action.workspace.paths import is_within, join, relative

CONFIGS = ("angular.json",)


def check_in(step: Step, layout: Layout) -> Check | None:
    if step.program == "ngc":
        return Ngc(step.without("-w", "--watch"), configs_named_by(step, layout))
    if not step.starts_with("ng", "build"):
        return None
    configs = _built_configs(step.folder, layout)
    named = [path for name, path in configs.items() if name in step.words[2:]] or [*configs.values()]
    return _of_config(named[0], step) if named else None


def check_for(project: TsConfig, layout: Layout) -> Check | None:
    for package in layout.packages.around(project.folder):
        is_built = project.path in _built_configs(package.folder, layout).values()
        shared = parse_jsonc(layout.snapshot, join(project.folder, "tsconfig.json"))
        is_an_nx_build = "angularCompilerOptions" in shared and project.path.endswith(
            (".app.json", ".lib.json")
        )
        if (is_built or is_an_nx_build) and "@angular/compiler-cli" in package.dependencies:
            return _of_config(project.path, Step(package.folder))
    return None


def _of_config(config: str, step: Step) -> Check:
    return Ngc(step.becoming("ngc", "-p", relative(config, step.folder), "--noEmit"), (config,))


def _built_configs(folder: str, layout: Layout) -> dict[str, str]:
    configs = {}
    for name, project in mapping(
        parse_jsonc(layout.snapshot, join(folder, "angular.json")).get("projects")
    ).items():
        build = mapping(
            mapping(mapping(project).get("architect") or mapping(project).get("targets")).get("build")
        )
        choices = (build.get("options"), *mapping(build.get("configurations")).values())
        for path in [it["tsConfig"] for it in map(mapping, choices) if "tsConfig" in it][:1]:
            configs[name] = join(folder, path)
    return configs


@dataclass(frozen=True)
class Ngc(Check):
    def run(self, bench: Workbench) -> Report:
        report = report_of(bench.commands.run(self.step), bench, self.folder, "ngc", "Angular's ngc")
        listed = files_of(self.configs, bench, self.folder)
        beside = {f"{path.removesuffix('.ts')}.html" for path in listed if is_within(path, self.folder)}
        return replace(report, listed=listed | {path for path in beside if path in bench.snapshot})

    @property
    def writes(self) -> bool:
        return not self.step.has("--noEmit")
