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
  outcome: [red, rejected]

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
  outcome: [red, rejected]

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
  outcome: [red, rejected]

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
  outcome: [red, error]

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
  outcome: [rejected, red, error]
  says: [src/b.ts]

- id: no-tsconfig
  files: {src/a.ts: *one, tsconfig.json: null}
  reply: *raise
  outcome: error
  says: [tsconfig]
  calls: []
