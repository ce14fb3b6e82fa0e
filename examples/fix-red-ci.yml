# When CI fails on a PR, runs `/dengine fix` there, once for each commit.
# A failure in which D-Engine's checks find nothing costs no tokens, and the job summary names the failed job.
name: D-Engine fixes red CI
on: # zizmor: ignore[dangerous-triggers] Forks are filtered out, and only the default branch is checked out.
  workflow_run:
    workflows: [CI] # the `name` of your CI workflow
    types: [completed]
permissions: {}
jobs:
  fix:
    if: >-
      github.event.workflow_run.conclusion == 'failure' &&
      github.event.workflow_run.head_repository.full_name == github.repository &&
      github.event.workflow_run.pull_requests[0]
    runs-on: ubuntu-latest
    timeout-minutes: 30
    # A waiting run gives way to that of a newer commit.
    concurrency:
      group: dengine-fix-${{ github.event.workflow_run.head_branch }}
      cancel-in-progress: false
    permissions:
      contents: write # push the fix
      pull-requests: write # open its PR, and comment
      checks: read # name the job that failed
      statuses: read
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
          llm_api_key: ${{ secrets.LLM_API_KEY }}
          llm_base_url: ${{ vars.LLM_BASE_URL }}
          llm_model: ${{ vars.LLM_MODEL }}
