# When CI fails on a PR of Dependabot's or Renovate's, adapts the code to the new versions, once for each commit.
# A workflow that Dependabot itself starts gets none of your secrets, so this one follows CI instead.
# fix-red-ci.yml covers these PRs too: use one or the other.
name: D-Engine mends upgrades
on: # zizmor: ignore[dangerous-triggers] Forks are filtered out, and only the default branch is checked out.
  workflow_run:
    workflows: [CI] # the `name` of your CI workflow
    types: [completed]
    branches: ["dependabot/npm_and_yarn/**", "renovate/**"]
permissions: {}
jobs:
  mend:
    if: >-
      github.event.workflow_run.conclusion == 'failure' &&
      github.event.workflow_run.head_repository.full_name == github.repository &&
      github.event.workflow_run.pull_requests[0]
    runs-on: ubuntu-latest
    timeout-minutes: 30
    concurrency:
      group: dengine-fix-${{ github.event.workflow_run.head_branch }}
      cancel-in-progress: false
    permissions:
      contents: write # push the fix
      pull-requests: write # comment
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
          # Both bots rewrite their branch until it has someone else's commit, which would outdate a second PR.
          push_to_pr: true
          llm_api_key: ${{ secrets.LLM_API_KEY }}
          llm_base_url: ${{ vars.LLM_BASE_URL }}
          llm_model: ${{ vars.LLM_MODEL }}
