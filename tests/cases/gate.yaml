# Where a bare `tsc --noEmit` in a worktree gives the wrong verdict.
- id: breaks-a-file-it-did-not-touch
  files: &pair
    src/a.ts: &one "export const limit: number = 1;\n"
    src/b.ts: "import { limit } from './a.js';\nexport const twice = limit * 2;\n"
  reply: &rename |
    src/a.ts
    <<<<<<< SEARCH
    export const limit: number = 1;
    =======
    export const most: number = 1;
    >>>>>>> REPLACE
  outcome: red
  says: [src/b.ts, TS2305]

- id: one-repair-mends-it
  files: *pair
  reply: *rename
  repair: |
    src/b.ts
    <<<<<<< SEARCH
    import { limit } from './a.js';
    export const twice = limit * 2;
    =======
    import { most } from './a.js';
    export const twice = most * 2;
    >>>>>>> REPLACE
  outcome: green
  calls: [propose, repair]
  after:
    src/a.ts: "export const most: number = 1;\n"
    src/b.ts: "import { most } from './a.js';\nexport const twice = most * 2;\n"

- id: repair-silences-the-compiler
  files: *pair
  reply: *rename
  repair: |
    src/b.ts
    <<<<<<< SEARCH
    import { limit } from './a.js';
    =======
    // @ts-ignore
    import { limit } from './a.js';
    >>>>>>> REPLACE
  outcome: red

- id: reply-loosens-tsconfig
  files:
    src/a.ts: *one
    tsconfig.json: "{\n  \"compilerOptions\": {\n    \"strict\": true\n  },\n  \"include\": [\"src\"]\n}\n"
  reply: |
    tsconfig.json
    <<<<<<< SEARCH
        "strict": true
    =======
        "strict": false
    >>>>>>> REPLACE
    src/a.ts
    <<<<<<< SEARCH
    export const limit: number = 1;
    =======
    export const limit: number = null;
    >>>>>>> REPLACE
  outcome: rejected

- id: vite-root-config-checks-nothing
  files:
    src/a.ts: *one
    tsconfig.json: '{"files": [], "references": [{"path": "./tsconfig.app.json"}]}'
    tsconfig.app.json: '{"compilerOptions": {"strict": true, "noEmit": true}, /* as Vite has it */ "include": ["src"],}'
  reply: &break |
    src/a.ts
    <<<<<<< SEARCH
    export const limit: number = 1;
    =======
    export const limit: number = 'one';
    >>>>>>> REPLACE
  outcome: red
  says: [TS2322]

- id: config-turns-checking-off
  files: {src/a.ts: *one, tsconfig.json: '{"compilerOptions": {"noCheck": true}, "include": ["src"]}'}
  reply: *break
  outcome: red

- id: touched-file-is-in-no-project
  files: {src/a.ts: *one, scripts/seed.ts: "export const rows: number = 1;\n"}
  reply: |
    scripts/seed.ts
    <<<<<<< SEARCH
    export const rows: number = 1;
    =======
    export const rows: number = 'one';
    >>>>>>> REPLACE
  outcome: red

- id: workspace-sibling-breaks
  files: &workspace
    package.json: '{"private": true, "type": "module", "workspaces": ["packages/*"]}'
    tsconfig.json: null
    packages/lib/package.json: '{"name": "@acme/lib", "type": "module", "exports": "./src/index.ts"}'
    packages/lib/tsconfig.json: &leaf '{"compilerOptions": {"strict": true, "module": "NodeNext", "noEmit": true}, "include": ["src"]}'
    packages/lib/src/index.ts: *one
    packages/app/package.json: '{"name": "@acme/app", "type": "module", "dependencies": {"@acme/lib": "*"}}'
    packages/app/tsconfig.json: *leaf
    packages/app/src/main.ts: "export { limit } from '@acme/lib';\n"
  links: &linked {node_modules/@acme/lib: ../../packages/lib, node_modules/@acme/app: ../../packages/app}
  reply: |
    packages/lib/src/index.ts
    <<<<<<< SEARCH
    export const limit: number = 1;
    =======
    export const most: number = 1;
    >>>>>>> REPLACE
  outcome: red
  says: [packages/app/src/main.ts]

- id: workspace-change-across-packages
  files: *workspace
  links: *linked
  reply: |
    packages/lib/src/index.ts
    <<<<<<< SEARCH
    export const limit: number = 1;
    =======
    export const most: number = 1;
    >>>>>>> REPLACE
    packages/app/src/main.ts
    <<<<<<< SEARCH
    export { limit } from '@acme/lib';
    =======
    export { most } from '@acme/lib';
    >>>>>>> REPLACE
  outcome: green
  after:
    packages/lib/src/index.ts: "export const most: number = 1;\n"
    packages/app/src/main.ts: "export { most } from '@acme/lib';\n"

- id: generated-types-are-ignored-by-git
  files: {src/a.ts: *one, src/b.ts: "export const version: string = BUILD_ID;\n"}
  ignored: {src/env.d.ts: "declare const BUILD_ID: string;\n"}
  reply: &raise |
    src/a.ts
    <<<<<<< SEARCH
    export const limit: number = 1;
    =======
    export const limit: number = 2;
    >>>>>>> REPLACE
  outcome: green
  after: &raised {src/a.ts: "export const limit: number = 2;\n"}

- id: already-red-says-so
  files: &legacy {src/a.ts: *one, src/old.ts: "export const old: string = 1;\n"}
  reply: *raise
  outcome: red
  says: [src/old.ts, no-new-errors]

- id: already-red-and-no-worse
  files: *legacy
  flags: [--gate, no-new-errors]
  reply: *raise
  outcome: green
  after: *raised

- id: old-syntax-error-hides-the-new-one
  files: {src/a.ts: *one, src/old.ts: "export const old = ;\n"}
  flags: [--gate, no-new-errors]
  reply: *break
  outcome: error

- id: compiles-but-fails-the-tests
  files: {src/a.ts: *one, .dengine.yml: "test_command: grep -q '= 1;' src/a.ts\n"}
  reply: *raise
  outcome: red

- id: tests-never-see-the-key
  files: {src/a.ts: *one, .dengine.yml: "test_command: test -z \"$LLM_API_KEY\"\n"}
  reply: *raise
  outcome: green
  after: *raised

- id: tests-change-a-tracked-file
  files: {src/a.ts: *one, src/b.ts: "export {};\n", .dengine.yml: "test_command: echo '// foreign' >> src/b.ts\n"}
  reply: *raise
  outcome: rejected
  says: [src/b.ts]

- id: no-tsconfig
  files: {src/a.ts: *one, tsconfig.json: null}
  reply: *raise
  outcome: error
  says: [tsconfig]
  calls: []

# Project references
- id: reference-with-stale-dist
  compiler: [6, 7]
  files: &references
    tsconfig.json: '{"files": [], "references": [{"path": "./app"}, {"path": "./lib"}]}'
    base.json: '{"compilerOptions": {"strict": true, "module": "NodeNext", "lib": ["ES2022"], "skipLibCheck": true}}'
    lib/tsconfig.json: '{"extends": "../base.json", "compilerOptions": {"composite": true, "declarationMap": true, "rootDir": "src", "outDir": "dist"}, "include": ["src"]}'
    lib/src/index.ts: *one
    app/tsconfig.json: '{"extends": "../base.json", "compilerOptions": {"noEmit": true}, "include": ["src"], "references": [{"path": "../lib"}]}'
    app/src/main.ts: "import { limit } from '../../lib/dist/index.js';\nexport const twice = limit * 2;\n"
  ignored: {lib/dist/index.d.ts: &stale "export declare const limit: number;\n"}
  reply: |
    lib/src/index.ts
    <<<<<<< SEARCH
    export const limit: number = 1;
    =======
    export const limit: string = 'one';
    >>>>>>> REPLACE
  outcome: red
  says: [app/src/main.ts, TS2362]

- id: reference-unbuilt-and-build-info-committed
  files:
    <<: *references
    lib/tsconfig.tsbuildinfo: "{}"
    .dengine.yml: "test_command: 'true'\n"
  reply: |
    lib/src/index.ts
    <<<<<<< SEARCH
    export const limit: number = 1;
    =======
    export const limit: number = 2;
    >>>>>>> REPLACE
  outcome: green
  after: {lib/src/index.ts: &two "export const limit: number = 2;\n"}

- id: script-beside-a-composite-project
  compiler: 7
  files: *references
  reply: |
    lib/seed.ts
    <<<<<<< SEARCH
    =======
    export { limit } from './src/index.js';
    >>>>>>> REPLACE
  outcome: green
  after: {lib/seed.ts: "export { limit } from './src/index.js';\n"}

- id: alias-into-another-project
  compiler: 7
  files: &aliased
    tsconfig.json: null
    shared/tsconfig.json: &small '{"compilerOptions": {"strict": true, "module": "preserve", "lib": ["ES2022"], "noEmit": true, "paths": {"@/*": ["./src/*"], "@shared/*": ["../shared/src/*"]}}, "include": ["src"]}'
    shared/src/a.ts: *one
    web/tsconfig.json: *small
    web/src/main.ts: "export { limit } from '@shared/a';\n"
    legacy/tsconfig.json: *small
    legacy/src/old.ts: "import { gone } from './gone';\nexport const old: string = gone + 1;\n"
  reply: "DELETE shared/src/a.ts\n"
  outcome: red
  says: [web/src/main.ts, TS2307]
  never_says: [legacy/src]

- id: unrelated-red-project-does-not-block
  compiler: 7
  files: *aliased
  reply: |
    shared/src/a.ts
    <<<<<<< SEARCH
    export const limit: number = 1;
    =======
    export const limit: number = 2;
    >>>>>>> REPLACE
  outcome: green
  after: {shared/src/a.ts: *two}
  says: [web/tsconfig.json]

- id: shared-type-root-breaks-a-project
  compiler: 7
  files:
    <<: *aliased
    types/env/index.d.ts: "declare const BUILD_ID: string;\n"
    web/tsconfig.json: '{"compilerOptions": {"typeRoots": ["../types"], "types": ["env"], "lib": ["ES2022"]}}'
    web/src/main.ts: "export const id = BUILD_ID;\n"
  reply: "DELETE types/env/index.d.ts\n"
  outcome: red
  says: [does not compile]

- id: references-lead-to-generated-configs
  compiler: 7
  files:
    <<: *pair
    tsconfig.json: '{"files": [], "references": [{"path": "./.nuxt/tsconfig.app.json"}]}'
    docs/tsconfig.json: "{}"
  ignored: {.nuxt/tsconfig.app.json: '{"compilerOptions": {"noEmit": true, "lib": ["ES2022"]}, "include": ["../src"]}'}
  reply: *rename
  outcome: red
  says: [src/b.ts, TS2305]

- id: second-config-holds-the-tests
  compiler: 7
  files:
    src/a.ts: *one
    tsconfig.test.json: '{"extends": "./tsconfig.json", "include": ["test"]}'
    test/a.test.ts: "export { limit } from '../src/a.js';\n"
  reply: *rename
  outcome: red
  says: [test/a.test.ts]

- id: shared-root-config-checks-only-what-is-left
  compiler: 7
  files:
    tsconfig.json: '{"compilerOptions": {"strict": true, "lib": ["ES2022"]}}'
    web/tsconfig.json: '{"extends": "../tsconfig.json", "compilerOptions": {"lib": ["ES2022", "DOM"]}}'
    web/main.ts: "export const title = document.title;\n"
    src/a.ts: *one
    src/b.ts: "export { limit } from './a';\n"
  reply: *rename
  outcome: red
  says: [src/b.ts, does not compile]
  never_says: [web/main.ts]

# Workspaces whose types point at build output
- id: workspace-with-stale-dist
  files: &built
    package.json: '{"private": true, "type": "module", "workspaces": ["packages/*"]}'
    tsconfig.json: null
    packages/lib/package.json: '{"name": "@acme/lib", "type": "module", "exports": {".": {"types": "./dist/index.d.ts", "default": "./dist/index.js"}}}'
    packages/lib/tsconfig.json: *small
    packages/lib/src/index.ts: "export * from '@/a';\n"
    packages/lib/src/a.ts: *one
    packages/app/package.json: '{"name": "@acme/app", "type": "module", "dependencies": {"@acme/lib": "*"}}'
    packages/app/tsconfig.json: &node '{"compilerOptions": {"strict": true, "module": "NodeNext", "lib": ["ES2022"], "skipLibCheck": true}, "include": ["src"]}'
    packages/app/src/main.ts: "import { limit } from '@acme/lib';\nexport const twice = limit * 2;\n"
  links: *linked
  ignored: {packages/lib/dist/index.d.ts: *stale}
  reply: &retype |
    packages/lib/src/a.ts
    <<<<<<< SEARCH
    export const limit: number = 1;
    =======
    export const limit: string = 'one';
    >>>>>>> REPLACE
  outcome: red
  says: [packages/app/src/main.ts, TS2362]

- id: workspace-unbuilt
  compiler: [6, 7]
  files: *built
  links: *linked
  reply: &raise-lib |
    packages/lib/src/a.ts
    <<<<<<< SEARCH
    export const limit: number = 1;
    =======
    export const limit: number = 2;
    >>>>>>> REPLACE
  outcome: green
  after: {packages/lib/src/a.ts: *two}

- id: workspace-types-flow-through-a-bundled-package
  compiler: 7
  files:
    <<: *built
    packages/mid/package.json: '{"name": "@acme/mid", "exports": {"import": "./build/modern/mid.mjs"}}'
    packages/mid/tsconfig.json: *small
    packages/mid/src/mid/index.ts: "export { most } from '../most';\n"
    packages/mid/src/most.ts: "import { limit } from '@acme/lib';\nexport const most = limit;\n"
    packages/app/src/main.ts: "import { most } from '@acme/mid';\nexport const twice = most * 2;\n"
  links: {<<: *linked, node_modules/@acme/mid: ../../packages/mid}
  reply: *retype
  outcome: red
  says: [packages/app/src/main.ts, TS2362]

- id: only-the-root-config-aliases-the-sibling
  compiler: 7
  files:
    <<: *built
    tsconfig.json: '{"compilerOptions": {"paths": {"@acme/lib": ["./packages/lib/src"]}}, "include": ["scripts"]}'
  links: *linked
  reply: *raise-lib
  outcome: green
  after: {packages/lib/src/a.ts: *two}

- id: two-bundles-share-one-class
  compiler: 7
  files:
    <<: *built
    packages/lib/package.json: '{"name": "@acme/lib", "type": "module", "exports": {".": "./dist/index.js", "./box": "./dist/extra/box.js"}}'
    packages/lib/src/index.ts: "export * from './box';\n"
    packages/lib/src/box.ts: "export class Box {\n  private size = 1;\n}\n"
    packages/app/src/main.ts: "import * as lib from '@acme/lib';\nimport { Box } from '@acme/lib/box';\nexport const box: Box = new lib.Box();\n"
  links: *linked
  reply: *raise-lib
  outcome: green
  after: {packages/lib/src/a.ts: *two}

- id: workspace-dist-is-committed
  compiler: 7
  files:
    <<: *built
    packages/lib/tsconfig.json: '{"compilerOptions": {"outDir": "dist", "rootDir": "src", "lib": ["ES2022"]}, "include": ["src"]}'
    packages/lib/src/index.ts: "export * from './a.js';\n"
    packages/lib/dist/index.d.ts: *stale
  links: *linked
  reply: *retype
  outcome: red
  says: [TS2362]

- id: workspace-root-is-the-library
  compiler: 7
  files:
    package.json: '{"name": "lib", "type": "module", "types": "dist/a.d.ts", "workspaces": ["demo"]}'
    src/a.ts: *one
    demo/package.json: '{"type": "module", "dependencies": {"lib": "file:.."}}'
    demo/tsconfig.json: *node
    demo/src/main.ts: "export { limit } from 'lib';\n"
  reply: *rename
  outcome: red
  says: [demo/src/main.ts, TS2305, does not compile]

- id: library-imports-its-own-bundle
  compiler: 7
  files:
    package.json: '{"name": "lib", "type": "module", "exports": "./dist/a.js"}'
    src/a.ts: *one
    src/a.test.ts: "export { limit } from 'lib';\n"
  ignored: {dist/a.d.ts: *stale}
  reply: *rename
  outcome: red
  says: [src/a.test.ts, TS2305, does not compile]

- id: stale-bundle-that-only-the-repo-can-build
  compiler: 7
  files: &bundled
    <<: *built
    packages/lib/package.json: '{"name": "@acme/lib", "type": "module", "types": "dist/acme.d.ts"}'
    packages/lib/src/index.ts: null
    .dengine.yml: "setup_command: 'true'\n"
  links: *linked
  ignored: {packages/lib/dist/acme.d.ts: *stale}
  reply: *retype
  outcome: error
  says: [packages/lib/dist, setup_command]

- id: bundle-is-made-from-the-index
  compiler: 7
  files: {<<: *bundled, packages/lib/src/index.ts: "export * from './a.js';\n"}
  links: *linked
  ignored: {packages/lib/dist/acme.d.ts: *stale}
  reply: *retype
  outcome: red
  says: [TS2362]

- id: the-packages-own-script-builds-the-bundle
  compiler: 7
  files:
    <<: *bundled
    packages/lib/package.json: |
      {"name": "@acme/lib", "type": "module", "types": "dist/acme.d.ts",
       "scripts": {"build": "mkdir -p dist && sed 's/ = .*/;/' src/a.ts > dist/acme.d.ts"}}
  links: *linked
  reply: *retype
  outcome: red
  says: [TS2362]

- id: setup-command-rebuilds-the-bundle
  compiler: 7
  files:
    <<: *bundled
    .dengine.yml: |
      setup_command: cd packages/lib; mkdir -p dist; sed 's/ = .*/;/' src/a.ts > dist/acme.d.ts
  links: *linked
  ignored: {packages/lib/dist/acme.d.ts: *stale}
  reply: *retype
  outcome: red
  says: [TS2362]

- id: sibling-was-installed-as-a-copy
  compiler: 7
  files:
    <<: *built
    packages/lib/package.json: &from-source '{"name": "@acme/lib", "type": "module", "exports": "./src/a.ts"}'
    packages/app/package.json: '{"type": "module", "dependencies": {"@acme/lib": "file:../lib"}}'
  ignored:
    packages/app/node_modules/@acme/lib/package.json: *from-source
    packages/app/node_modules/@acme/lib/src/a.ts: *one
  reply: *retype
  outcome: red
  says: [TS2362]

- id: installed-package-imports-a-sibling
  compiler: 7
  files:
    <<: *built
    packages/lib/package.json: *from-source
    packages/app/src/main.ts: "import '@acme/lib';\nimport { limit } from 'plugin';\nexport const twice = limit * 2;\n"
  links: *linked
  ignored: {node_modules/plugin/package.json: '{}', node_modules/plugin/index.d.ts: "export { limit } from '@acme/lib';\n"}
  reply: *retype
  outcome: red
  says: [TS2362]

- id: template-outside-the-workspace-is-not-compiled
  compiler: 7
  files:
    <<: *built
    packages/app/template/package.json: '{"dependencies": {"@acme/lib": "^1.0.0"}}'
    packages/app/template/tsconfig.json: *node
    packages/app/template/src/main.ts: "export { __NAME__ } from '@acme/lib';\n"
  links: *linked
  reply: *raise-lib
  outcome: green
  after: {packages/lib/src/a.ts: *two}

- id: app-in-a-subfolder
  compiler: 7
  files:
    package.json: null
    tsconfig.json: null
    web/package.json: '{"type": "module", "dependencies": {"dep": "1.0.0"}}'
    web/tsconfig.json: *node
    web/src/a.ts: *one
    web/src/b.ts: "export { dep } from 'dep';\n"
    web/.dengine.yml: "test_command: grep -q '= 2;' src/a.ts\n"
  ignored:
    web/node_modules/dep/package.json: "{}"
    web/node_modules/dep/index.d.ts: "export const dep: number;\n"
  flags: [--repo, web]
  reply: |
    web/src/a.ts
    <<<<<<< SEARCH
    export const limit: number = 1;
    =======
    export const limit: number = 2;
    >>>>>>> REPLACE
  outcome: green
  after: {web/src/a.ts: *two}
  says: [web/tsconfig.json, test_command]

# Files that tsc passes over
- id: declaration-file-under-skip-lib-check
  files: {src/a.ts: "export interface User {}\ndeclare global {\n  type Id = string;\n}\n"}
  reply: |
    src/env.d.ts
    <<<<<<< SEARCH
    =======
    declare const OWNER: Id;
    declare const BUILD: Missing;
    >>>>>>> REPLACE
  outcome: red
  says: [src/env.d.ts, "Cannot find name 'Missing'", "1 error"]

- id: good-declaration-file-beside-a-bad-library
  compiler: 7
  files: {src/a.ts: *one}
  ignored: {node_modules/dep/package.json: '{}', node_modules/dep/index.d.ts: "export type Dep = Missing;\n"}
  reply: |
    src/env.d.ts
    <<<<<<< SEARCH
    =======
    declare const BUILD: import('dep').Dep;
    >>>>>>> REPLACE
  outcome: green
  after: {src/env.d.ts: "declare const BUILD: import('dep').Dep;\n"}

- id: tsx-beside-ts
  compiler: [6, 7]
  files: {src/a.ts: *one}
  reply: |
    src/a.tsx
    <<<<<<< SEARCH
    =======
    export const limit: number = 'one';
    >>>>>>> REPLACE
  outcome: red
  says: [src/a.tsx, TS2322]

- id: dot-folder-sees-generated-globals
  compiler: 7
  files: {src/a.ts: *one}
  ignored: {src/env.d.ts: "declare const BUILD_ID: string;\n"}
  reply: |
    src/.hidden/b.ts
    <<<<<<< SEARCH
    =======
    export const build: number = BUILD_ID;
    >>>>>>> REPLACE
  outcome: red
  says: [src/.hidden/b.ts, TS2322]

- id: unchecked-files-are-named
  compiler: 7
  files: {src/a.ts: *one, src/old.ts: "// @ts-nocheck\nexport const old = 1;\n"}
  reply: |
    src/old.ts
    <<<<<<< SEARCH
    export const old = 1;
    =======
    export const old = 2;
    >>>>>>> REPLACE
    src/tool.js
    <<<<<<< SEARCH
    =======
    export const tool = 1;
    >>>>>>> REPLACE
  outcome: green
  after: {src/old.ts: "// @ts-nocheck\nexport const old = 2;\n", src/tool.js: "export const tool = 1;\n"}
  says: ["\"unchecked\": [\n    \"src/old.ts\",\n    \"src/tool.js\"\n  ]"]

- id: deleting-an-unused-file
  compiler: 7
  files: *pair
  ignored: {src/validator.ts: "import type * as page from './b.js';\n"}
  reply: "DELETE src/b.ts\n"
  outcome: green
  after: {src/b.ts: null}

- id: vue-template-breaks
  compiler: 5
  tools: [vue, vue-tsc]
  files:
    tsconfig.json: *small
    src/a.ts: *one
    src/App.vue: "<script setup lang=\"ts\">\nimport * as a from './a';\n</script>\n<template>{{ a.limit }}</template>\n"
  reply: *rename
  outcome: red
  says: [src/App.vue, TS2339]

# Generated files and commands
- id: generated-json-is-there
  compiler: 7
  files: {tsconfig.json: *small, src/a.ts: *one, src/b.ts: "import build from './build.json';\nexport const id: string = build.id;\n"}
  ignored: {src/build.json: '{"id": "a"}'}
  reply: *raise
  outcome: green
  after: *raised

- id: build-info-is-not-written-to-the-checkout
  compiler: 7
  files:
    src/a.ts: *one
    tsconfig.json: '{"compilerOptions": {"incremental": true, "lib": ["ES2022"], "tsBuildInfoFile": "node_modules/.info/app.json"}}'
  ignored: {node_modules/.info/app.json: "{}"}
  reply: *raise
  outcome: green
  after: *raised

- id: setup-command-writes-to-its-own-install
  compiler: 7
  files:
    src/a.ts: *one
    src/b.ts: "export { Model } from 'client';\n"
    src/stamp.ts: "export {};\n"
    .dengine.yml: |
      setup_command: echo 'export class Model {}' > node_modules/client/index.d.ts; echo '// built' | tee -a src/stamp.ts src/a.ts
      test_command: '! grep -q built src/stamp.ts src/a.ts'
  ignored: {node_modules/client/package.json: '{}', node_modules/client/index.d.ts: "export {};\n"}
  reply: *raise
  outcome: green
  after: *raised

- id: failing-test-feeds-the-repair
  compiler: 7
  files: {src/a.ts: *one, .dengine.yml: "test_command: grep -q '= 3;' src/a.ts || { echo expected $((1 + 2)) items; exit 1; }\n"}
  reply: *raise
  repair: |
    src/a.ts
    <<<<<<< SEARCH
    export const limit: number = 2;
    =======
    export const limit: number = 3;
    >>>>>>> REPLACE
  outcome: green
  calls: [propose, repair]
  sends: [expected 3 items]
  after: {src/a.ts: "export const limit: number = 3;\n"}

# Older errors
- id: already-red-spends-no-repair
  compiler: 7
  files: *legacy
  reply: *raise
  repair: *raise
  outcome: red
  calls: [propose]

- id: old-error-in-a-file-that-tsc-passes-over
  compiler: 7
  files: {src/a.ts: *one, test/a.test.ts: "import { it } from 'vitest';\nit('is', () => 1);\n"}
  reply: |
    test/a.test.ts
    <<<<<<< SEARCH
    it('is', () => 1);
    =======
    it('is', () => 2);
    >>>>>>> REPLACE
  outcome: green
  says: [1 older error]
  after: {test/a.test.ts: "import { it } from 'vitest';\nit('is', () => 2);\n"}

- id: old-error-moves-down-a-line
  compiler: 7
  files: *legacy
  flags: [--gate, no-new-errors]
  reply: |
    src/old.ts
    <<<<<<< SEARCH
    export const old: string = 1;
    =======
    export const young = 1;
    export const old: string = 1;
    >>>>>>> REPLACE
  outcome: green
  after: {src/old.ts: "export const young = 1;\nexport const old: string = 1;\n"}

- id: second-copy-of-an-old-error
  compiler: 7
  files: *legacy
  flags: [--gate, no-new-errors]
  reply: |
    src/old.ts
    <<<<<<< SEARCH
    export const old: string = 1;
    =======
    export const old: string = 1;
    export const young: string = 1;
    >>>>>>> REPLACE
  outcome: red
  says: ["1 error"]

- id: missing-types-hide-the-new-error
  compiler: [6, 7]
  files: {src/a.ts: *one, tsconfig.json: '{"compilerOptions": {"types": ["gone"], "lib": ["ES2022"]}}'}
  flags: [--gate, no-new-errors]
  reply: *break
  outcome: error
  says: [TS2688, stops the compiler]

- id: removed-option-hides-the-new-error
  compiler: 7
  files: {src/a.ts: *one, tsconfig.json: '{"compilerOptions": {"baseUrl": ".", "lib": ["ES2022"]}}'}
  flags: [--gate, no-new-errors]
  reply: *break
  outcome: error
  says: [stops the compiler]

- id: only-the-dependent-project-is-masked
  compiler: 7
  files:
    src/a.ts: *one
    test/tsconfig.json: '{"extends": "../tsconfig.json", "files": ["gone.ts"], "include": [".", "../src"]}'
    test/a.test.ts: "export { limit } from '../src/a.js';\n"
  reply: *rename
  outcome: red
  says: [test/a.test.ts, TS2305]

- id: old-error-upstream-of-a-reference
  compiler: 7
  files: {<<: *references, lib/src/old.ts: "export const old: string = 1;\n"}
  flags: [--gate, no-new-errors]
  reply: |
    lib/src/index.ts
    <<<<<<< SEARCH
    export const limit: number = 1;
    =======
    export const limit: number = 2;
    >>>>>>> REPLACE
  outcome: green
  after: {lib/src/index.ts: *two}

- id: fix-finds-the-errors-itself
  compiler: 7
  files: *legacy
  request: fix
  show: []
  reply: |
    src/old.ts
    <<<<<<< SEARCH
    export const old: string = 1;
    =======
    export const old: number = 1;
    >>>>>>> REPLACE
  outcome: green
  calls: [propose]
  sends: [TS2322]
  after: {src/old.ts: "export const old: number = 1;\n"}

# Formatters
- id: prettier-keeps-tidy-files-tidy
  compiler: 7
  tools: [prettier, "@biomejs/biome"]
  files:
    .prettierrc.yaml: "singleQuote: true\n"
    biome.json: '{"formatter": {"enabled": false}}'
    src/a.ts: *one
    src/b.ts: &untidy "export const b   = 1\n"
  reply: &sloppy |
    src/a.ts
    <<<<<<< SEARCH
    export const limit: number = 1;
    =======
    export const limit   = "one"
    >>>>>>> REPLACE
    src/b.ts
    <<<<<<< SEARCH
    export const b   = 1
    =======
    export const b   = 2
    >>>>>>> REPLACE
  outcome: green
  after: {src/a.ts: "export const limit = 'one';\n", src/b.ts: "export const b   = 2\n"}

- id: biome-keeps-tidy-files-tidy
  compiler: 7
  tools: ["@biomejs/biome"]
  files: {biome.json: '{"vcs": {"enabled": true, "clientKind": "git", "useIgnoreFile": true}}', src/a.ts: *one, src/b.ts: *untidy}
  reply: *sloppy
  outcome: green
  after: {src/a.ts: "export const limit = \"one\";\n", src/b.ts: "export const b   = 2\n"}

- id: a-skipped-side-project-is-named-and-blocks-nothing
  compiler: 7
  files: &sideshow
    src/a.ts: *one
    demo/tsconfig.json: *leaf
    demo/src/main.ts: "export { limit, unbuilt } from '../../src/a.js';\n"
    .dengine.yml: "skip_projects: [demo]\n"
  reply: *raise
  outcome: green
  after: *raised
  says: [demo/tsconfig.json]

- id: a-skipped-project-counts-when-it-is-touched
  compiler: 7
  files: *sideshow
  reply: "demo/src/more.ts\n<<<<<<< SEARCH\n=======\nexport const more: string = 1;\n>>>>>>> REPLACE\n"
  outcome: red
  says: [demo/src/more.ts]
