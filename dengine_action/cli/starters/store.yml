# Keeps the default branch's packages in the cache, for D-Engine's other jobs to restore.
# It asks no model, and runs none of the repo's code.
name: D-Engine store
on:
  push:
    paths:
      - "**/package-lock.json"
      - "**/npm-shrinkwrap.json"
      - "**/pnpm-lock.yaml"
      - "**/yarn.lock"
      - "**/bun.lock*"
      - .github/workflows/dengine-store.yml
  schedule:
    - cron: "17 4 * * 1,4" # GitHub drops a cache that has gone unused for a week.
  workflow_dispatch:
permissions: {}
jobs:
  store:
    if: github.event_name == 'schedule' || github.ref_name == github.event.repository.default_branch
    runs-on: ubuntu-latest
    timeout-minutes: 15
    permissions:
      contents: read
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - id: cache
        uses: actions/cache@55cc8345863c7cc4c66a329aec7e433d2d1c52a9 # v6.1.0
        with:
          path: ${{ runner.temp }}/dengine-store.tar
          key: dengine-${{ runner.arch }}-${{ hashFiles('**/package-lock.json', '**/npm-shrinkwrap.json', '**/pnpm-lock.yaml', '**/yarn.lock', '**/bun.lock*') }}
          lookup-only: true
      - if: steps.cache.outputs.cache-hit != 'true'
        uses: OWNER/d-engine@v1
        with:
          fill_store: true
