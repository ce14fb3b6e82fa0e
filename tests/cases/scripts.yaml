# Scripts and workflows as people write them. A step that must never run writes src/ran.ts, which does not compile.

- id: nested-generator
  compiler: 7
  files:
    package.json: '{"type": "module", "scripts": {"typecheck": "npm run proto && tsc --noEmit", "proto": "node tools/x.js"}}'
    src/a.ts: &a-ts "export const limit: number = 1;\n"
    .gitignore: "src/generated\n"
    tools/x.js: &x-js |
      import fs from 'node:fs';
      fs.mkdirSync('src/generated',{recursive:true});
      fs.writeFileSync('src/generated/p.ts','export type P = ' + fs.readFileSync('pages.txt','utf8'));
    pages.txt: "'home'\n"
    src/s.ts: &s-ts |
      import type { P } from './generated/p.js';
      export const s: P = 'home';
  reply: &reply |
    src/a.ts
    <<<<<<< SEARCH
    export const limit: number = 1;
    =======
    export const limit: number = 2;
    >>>>>>> REPLACE
  outcome: green
  after:
    src/a.ts: &a-ts-2 "export const limit: number = 2;\n"

- id: ci-generator
  compiler: 7
  files:
    package.json: '{"type": "module", "scripts": {"typecheck": "tsc --noEmit", "i18n": "node tools/x.js"}}'
    src/a.ts: *a-ts
    .gitignore: "src/generated\n"
    tools/x.js: *x-js
    pages.txt: "'home'\n"
    src/s.ts: *s-ts
    .github/workflows/ci.yml: |
      jobs:
        ci:
          runs-on: ubuntu-latest
          steps:
          - {run: npm run i18n}
          - {run: npm run typecheck}
      'on': push
  reply: *reply
  outcome: green
  after:
    src/a.ts: *a-ts-2

- id: stale-copy
  compiler: 7
  files:
    package.json: '{"type": "module", "scripts": {"typecheck": "npm run build:pages && tsc --noEmit", "build:pages": "node tools/x.js"}}'
    src/a.ts: *a-ts
    .gitignore: "src/generated\n"
    tools/x.js: *x-js
    pages.txt: "'home'\n"
    src/s.ts: *s-ts
  reply: |
    pages.txt
    <<<<<<< SEARCH
    'home'
    =======
    'start'
    >>>>>>> REPLACE
  outcome: red
  after: {}
  ignored:
    src/generated/p.ts: "export type P = 'home'\n"

- id: second-tsc-dropped
  compiler: 7
  files:
    package.json: '{"type": "module", "scripts": {"build": "tsc --target esnext --outDir dist/modern && tsc --outDir dist/old"}}'
    src/a.ts: *a-ts
    .gitignore: "dist\n"
    tsconfig.json: '{"compilerOptions":{"strict":true,"target":"es2022","module":"nodenext","rootDir":"src"},"include":["src"]}'
  reply: |
    src/a.ts
    <<<<<<< SEARCH
    export const limit: number = 1;
    =======
    export const limit: number = 1;
    export const z = [1].toSorted();
    >>>>>>> REPLACE
  outcome: red
  says:
  - toSorted

- id: emit-dropped
  compiler: 7
  files:
    package.json: '{"type": "module", "scripts": {"typecheck": "tsc --noEmit && tsc --outDir dist && tsc -p consumer"}}'
    src/a.ts: *a-ts
    .gitignore: "dist\n"
    tsconfig.json: '{"compilerOptions":{"strict":true,"module":"nodenext","declaration":true,"rootDir":"src"},"include":["src"]}'
    consumer/tsconfig.json: '{"compilerOptions":{"strict":true,"module":"nodenext","noEmit":true}}'
    consumer/c.ts: |
      import { limit } from '../dist/a.js';
      export const c: number = limit;
  reply: *reply
  outcome: green
  after:
    src/a.ts: *a-ts-2

- id: sub-script-checker
  compiler: 7
  files:
    package.json: '{"type": "module", "scripts": {"typecheck": "npm run typecheck:src && npm run typecheck:extra", "typecheck:src": "tsc --noEmit", "typecheck:extra": "node tools/x.js"}}'
    src/a.ts: *a-ts
    tools/x.js: |
      import fs from 'node:fs';
      process.exit(fs.readFileSync('src/a.ts','utf8').includes('spare')?1:0);
  reply: &reply-2 |
    src/a.ts
    <<<<<<< SEARCH
    export const limit: number = 1;
    =======
    export const limit: number = 1;
    const spare = 1;
    >>>>>>> REPLACE
  outcome: red

- id: deploy-in-assignment
  compiler: 7
  files:
    package.json: &package-json '{"type": "module", "scripts": {"typecheck": "tsc --noEmit"}}'
    src/a.ts: *a-ts
    tools/deploy.js: &deploy-js |
      import fs from 'node:fs';
      fs.writeFileSync('src/ran.ts','export const ran: number = "it ran";');
    .github/workflows/ci.yml: |
      jobs:
        ci:
          runs-on: ubuntu-latest
          steps:
          - {run: 'URL=$(node tools/deploy.js)

              npm run typecheck'}
      'on': push
  reply: *reply
  outcome: green
  after:
    src/a.ts: *a-ts-2

- id: deploy-camel-case
  compiler: 7
  files:
    package.json: '{"type": "module", "scripts": {"build": "node tools/uploadAssets.js && tsc --noEmit"}}'
    src/a.ts: *a-ts
    tools/uploadAssets.js: *deploy-js
  reply: *reply
  outcome: green
  after:
    src/a.ts: *a-ts-2

- id: ci-sync-step
  compiler: 7
  files:
    package.json: '{"type": "module", "scripts": {"typecheck": "tsc --noEmit", "sync:s3": "node tools/s3.js"}}'
    src/a.ts: *a-ts
    tools/s3.js: *deploy-js
    .github/workflows/ci.yml: |
      jobs:
        ci:
          runs-on: ubuntu-latest
          steps:
          - {if: github.ref == 'refs/heads/main', run: 'npm run sync:s3'}
          - {run: npm run typecheck}
      'on': push
  reply: *reply
  outcome: green
  after:
    src/a.ts: *a-ts-2

- id: if-false
  compiler: 7
  files:
    package.json: *package-json
    src/a.ts: *a-ts
    legacy/tsconfig.json: &tsconfig-json '{"compilerOptions":{"strict":true,"types":[]}}'
    legacy/o.ts: "export const o: number = 'x';\n"
    .github/workflows/ci.yml: |
      jobs:
        ci:
          runs-on: ubuntu-latest
          steps:
          - {run: npm run typecheck}
          - {if: false, run: npx tsc --noEmit -p legacy}
      'on': push
  reply: *reply
  outcome: green
  after:
    src/a.ts: *a-ts-2

- id: workflow-env
  compiler: 7
  files:
    package.json: *package-json
    src/a.ts: *a-ts
    .github/workflows/ci.yml: |
      jobs:
        ci:
          env: {PROJECT: tsconfig.app.json}
          runs-on: ubuntu-latest
          steps:
          - {run: npx tsc --noEmit -p "$PROJECT"}
      'on': push
    tsconfig.app.json: '{"compilerOptions":{"strict":true},"include":["src"]}'
    tsconfig.json: '{}'
    old.ts: "export const o: number = 'x';\n"
  reply: *reply
  outcome: green
  after:
    src/a.ts: *a-ts-2

- id: continue-expression
  compiler: 7
  files:
    package.json: &package-json-2 '{"type": "module", "scripts": {"test": "node --test"}}'
    src/a.ts: *a-ts
    .github/workflows/ci.yml: |
      jobs:
        ci:
          continue-on-error: ${{ matrix.experimental }}
          runs-on: ubuntu-latest
          steps:
          - {run: npx tsc --noEmit --noUnusedLocals}
          strategy:
            matrix:
              experimental: [false]
      'on': push
  reply: *reply-2
  outcome: red

- id: ci-pipe
  compiler: 7
  files:
    package.json: *package-json-2
    src/a.ts: *a-ts
    .github/workflows/ci.yml: |
      jobs:
        ci:
          runs-on: ubuntu-latest
          steps:
          - {run: npx tsc --noEmit --noUnusedLocals | tee tsc.log, shell: bash}
      'on': push
  reply: *reply-2
  outcome: red

- id: timestamp
  compiler: 7
  files:
    package.json: '{"type": "module", "scripts": {"typecheck": "node tools/x.js && tsc --noEmit"}}'
    src/a.ts: *a-ts
    tools/x.js: |
      import fs from 'node:fs';
      fs.writeFileSync('src/stamp.ts',`export const at = ${Date.now()};\n`);
    src/stamp.ts: "export const at = 0;\n"
  reply: *reply
  outcome: green
  after:
    src/a.ts: *a-ts-2

- id: concurrently-exclusion
  compiler: 7
  files:
    package.json: '{"type": "module", "scripts": {"lint": "concurrently \"npm:lint:*(!legacy)\"", "lint:src": "tsc --noEmit", "lint:legacy": "tsc --noEmit -p legacy"}}'
    src/a.ts: *a-ts
    legacy/tsconfig.json: *tsconfig-json
    legacy/o.ts: "export const o: number = 'x';\n"
  reply: *reply
  outcome: green
  after:
    src/a.ts: *a-ts-2

- id: semicolon
  compiler: 7
  files:
    package.json: '{"type": "module", "scripts": {"build": "tsc --noEmit -p legacy; tsc --noEmit"}}'
    src/a.ts: *a-ts
    legacy/tsconfig.json: *tsconfig-json
    legacy/o.ts: "export const o: number = 'x';\n"
  reply: *reply
  outcome: green
  after:
    src/a.ts: *a-ts-2

- id: cd-back
  compiler: 7
  files:
    package.json: '{"type": "module", "scripts": {"typecheck": "cd web && tsc --noEmit && cd - && tsc --noEmit --noUnusedLocals"}}'
    src/a.ts: *a-ts
    web/tsconfig.json: '{}'
    web/w.ts: *a-ts
  reply: *reply-2
  outcome: red

- id: artifact
  compiler: 7
  files:
    package.json: '{"type": "module", "scripts": {"build": "node tools/x.js", "typecheck": "tsc --noEmit"}}'
    src/a.ts: *a-ts
    .gitignore: "src/generated\n"
    tools/x.js: *x-js
    pages.txt: "'home'\n"
    src/s.ts: *s-ts
    .github/workflows/ci.yml: |
      true: push
      jobs:
        build:
          steps:
          - {run: npm run build}
          - uses: actions/upload-artifact@v4
            with: {path: src/generated}
        types:
          needs: build
          steps:
          - uses: actions/download-artifact@v4
            with: {path: src/generated}
          - {run: npm run typecheck}
  reply: *reply
  outcome: green
  after:
    src/a.ts: *a-ts-2

- id: lerna-exec
  compiler: 7
  files:
    package.json: '{"type": "module", "scripts": {"typecheck": "lerna exec -- tsc --noEmit --noUnusedLocals"}, "workspaces": ["packages/*"]}'
    src/a.ts: *a-ts
    packages/m/package.json: '{"name":"m","type":"module"}'
    packages/m/tsconfig.json: &tsconfig-json-2 '{"compilerOptions":{"strict":true}}'
    packages/m/m.ts: *a-ts
  reply: &reply-3 |
    packages/m/m.ts
    <<<<<<< SEARCH
    export const limit: number = 1;
    =======
    export const limit: number = 1;
    const spare = 1;
    >>>>>>> REPLACE
  outcome: red
  after: {}

- id: turbo-root-task
  compiler: 7
  files:
    package.json: '{"type": "module", "scripts": {"typecheck": "turbo run types:root", "types:root": "tsc --noEmit --noUnusedLocals"}, "workspaces": ["packages/*"]}'
    src/a.ts: *a-ts
    packages/m/package.json: '{"name":"m","type":"module"}'
    packages/m/tsconfig.json: *tsconfig-json-2
    packages/m/m.ts: *a-ts
    turbo.json: '{"tasks":{"//#types:root":{}}}'
  reply: *reply-2
  outcome: red

- id: bashism
  compiler: 7
  files:
    package.json: *package-json
    src/a.ts: *a-ts
    .github/workflows/ci.yml: |
      jobs:
        ci:
          runs-on: ubuntu-latest
          steps:
          - {run: 'FLAGS=(--noEmit --strict)

              npx tsc "${FLAGS[@]}"', shell: bash}
      'on': push
  reply: *reply
  outcome: green
  after:
    src/a.ts: *a-ts-2

- id: ci-variable
  compiler: 7
  files:
    package.json: *package-json
    src/a.ts: *a-ts
    .github/workflows/ci.yml: |
      jobs:
        ci:
          runs-on: ubuntu-latest
          steps:
          - {run: 'SHA=${{ github.sha }}

              npx tsc --noEmit --noUnusedLocals'}
      'on': push
  reply: *reply-2
  outcome: red

- id: deploy-behind-pipe
  compiler: 7
  files:
    package.json: '{"type": "module", "scripts": {"build": "npm run ship | cat && tsc --noEmit", "ship": "node tools/deploy.js"}}'
    src/a.ts: *a-ts
    tools/deploy.js: *deploy-js
  reply: *reply
  outcome: green
  after:
    src/a.ts: *a-ts-2
  links: {}

- id: no-watch
  compiler: 7
  files:
    package.json: '{"type": "module", "scripts": {"typecheck": "node tools/x.js --watch=false && tsc --noEmit"}}'
    src/a.ts: *a-ts
    .gitignore: "src/generated\n"
    tools/x.js: *x-js
    pages.txt: "'home'\n"
    src/s.ts: *s-ts
  reply: *reply
  outcome: green
  after:
    src/a.ts: *a-ts-2

- id: timeout
  compiler: 7
  files:
    package.json: '{"type": "module", "scripts": {"lint": "timeout 60 tsc --noEmit --noUnusedLocals"}}'
    src/a.ts: *a-ts
  reply: *reply-2
  outcome: red

- id: tags-only
  compiler: 7
  files:
    package.json: &package-json-3 '{"type": "module", "scripts": {"typecheck": "tsc --noEmit --noUnusedLocals"}}'
    src/a.ts: *a-ts
    .github/workflows/release.yml: |
      true:
        push:
          tags: [v*]
      jobs:
        r:
          steps:
          - {run: npx tsc --noEmit}
  reply: *reply-2
  outcome: red

- id: ci-other-folder
  compiler: 7
  files:
    package.json: *package-json-3
    src/a.ts: *a-ts
    examples/tsconfig.json: '{}'
    examples/e.ts: *a-ts
    .github/workflows/ci.yml: |
      jobs:
        ci:
          runs-on: ubuntu-latest
          steps:
          - {run: npx tsc --noEmit -p examples}
          - {run: make check}
      'on': push
  reply: *reply-2
  outcome: red

- id: member-script-dropped
  compiler: 7
  files:
    package.json: '{"type": "module", "scripts": {"typecheck": "tsc --noEmit && npm run typecheck --workspaces"}, "workspaces": ["packages/*"]}'
    src/a.ts: *a-ts
    packages/m/package.json: '{"name": "m", "scripts": {"typecheck": "tsc --noEmit --noUnusedLocals"}}'
    packages/m/tsconfig.json: *tsconfig-json-2
    packages/m/m.ts: *a-ts
  reply: *reply-3
  outcome: red
  after: {}

- id: build-equals
  compiler: 7
  files:
    package.json: '{"type": "module", "scripts": {"typecheck": "tsc --noEmit", "compile": "tsc --build=tsconfig.json"}}'
    src/a.ts: *a-ts
  reply: *reply
  outcome: green
  after:
    src/a.ts: *a-ts-2

- id: a-type-test-reads-what-the-build-script-emits-first
  files:
    package.json: |
      {"type": "module", "scripts": {"build": "npm run emit && npm run check-types",
       "emit": "tsc --rootDir src --outDir out", "check-types": "grep -q limit out/a.js"}}
    .gitignore: "out\n"
    src/a.ts: "export const limit = 1;\n"
  reply: |
    src/a.ts
    <<<<<<< SEARCH
    export const limit = 1;
    =======
    export const limit = 2;
    >>>>>>> REPLACE
  outcome: green
  after: {src/a.ts: "export const limit = 2;\n"}
