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
      - uses: actions/cache/restore@55cc8345863c7cc4c66a329aec7e433d2d1c52a9 # v6.1.0
        if: ${{ !github.event.pull_request }} # A review would get the PR's own cache, which its code can write.
        with:
          path: ${{ runner.temp }}/dengine-store.tar
          key: dengine-${{ runner.arch }}
          restore-keys: dengine-${{ runner.arch }}-
      - uses: OWNER/d-engine@v1
        with:
          llm_api_key: ${{ secrets.LLM_API_KEY }}
          llm_base_url: ${{ vars.LLM_BASE_URL }}
          llm_model: ${{ vars.LLM_MODEL }}
