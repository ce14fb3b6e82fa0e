# Runs each of the `tasks` in .dengine.yml on a runner of its own. For a few tasks, one job with
# `task: all` is enough.
name: D-Engine nightly
on:
  schedule:
    - cron: "23 3 * * *"
  workflow_dispatch:
permissions: {}
# Two runs at once would both pay for a task, and a cancelled one would lose what it had paid for.
concurrency:
  group: dengine-nightly
  cancel-in-progress: false
jobs:
  list:
    runs-on: ubuntu-latest
    timeout-minutes: 10
    permissions:
      contents: read
    outputs:
      tasks: ${{ steps.list.outputs.tasks }}
    steps:
      - id: list
        uses: OWNER/d-engine@v1
        with:
          task: list

  task:
    needs: list
    if: needs.list.outputs.tasks != '[]'
    strategy:
      fail-fast: false
      max-parallel: 4
      matrix:
        task: ${{ fromJSON(needs.list.outputs.tasks) }}
    runs-on: ubuntu-latest
    timeout-minutes: 60
    permissions:
      contents: write # push the branch
      issues: write # keep a failing task's tracking issue
      pull-requests: write # open the PR
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      # The packages that package-store.yml saved, if you use it.
      - uses: actions/cache/restore@55cc8345863c7cc4c66a329aec7e433d2d1c52a9 # v6.1.0
        with:
          path: ${{ runner.temp }}/dengine-store.tar
          key: dengine-${{ runner.arch }}
          restore-keys: dengine-${{ runner.arch }}-
      - uses: OWNER/d-engine@v1
        with:
          task: ${{ matrix.task }}
          llm_api_key: ${{ secrets.LLM_API_KEY }}
          llm_base_url: ${{ vars.LLM_BASE_URL }}
          llm_model: ${{ vars.LLM_MODEL }}
