# Runs on the runner itself, for a repo that needs its own Node or native builds.
# There is no second user here: the compiler and `test_command` run as the job's user, and could read the
# secrets of this job. Prefer the container where it is enough.
name: D-Engine
on:
  issue_comment: # zizmor: ignore[dangerous-triggers] D-Engine checks write access and runs no fork's code.
    types: [created]
  pull_request_review_comment:
    types: [created]
  pull_request_review:
    types: [submitted]
  issues:
    types: [labeled]
permissions: {}
jobs:
  dengine:
    if: >-
      github.event.sender.type != 'Bot' &&
      (!github.event.pull_request || github.event.pull_request.head.repo.full_name == github.repository) &&
      (contains(github.event.comment.body, '/dengine') ||
      contains(github.event.review.body, '/dengine') ||
      github.event.label.name == 'dengine')
    runs-on: ubuntu-latest
    timeout-minutes: 30
    permissions:
      contents: write
      issues: write
      pull-requests: write
      checks: read
      statuses: read
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - uses: actions/setup-node@820762786026740c76f36085b0efc47a31fe5020 # v7.0.0
        with:
          node-version-file: .nvmrc
          # It would be saved after the model's code has run, and your other workflows would restore it.
          package-manager-cache: false
      # D-Engine reuses these, native builds included, unless a PR has another lock file.
      - run: npm ci
      - run: pipx install "git+https://github.com/OWNER/d-engine@v1"
      # Any input of the action can be given as INPUT_ and its name in capitals.
      - run: dengine action
        env:
          INPUT_GITHUB_TOKEN: ${{ github.token }}
          INPUT_LLM_API_KEY: ${{ secrets.LLM_API_KEY }}
          INPUT_LLM_BASE_URL: ${{ vars.LLM_BASE_URL }}
          INPUT_LLM_MODEL: ${{ vars.LLM_MODEL }}
