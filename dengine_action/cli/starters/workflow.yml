name: D-Engine
on:
  issue_comment:
    types: [created]
  pull_request_review_comment:
    types: [created]
  issues:
    types: [labeled]
permissions: {}
jobs:
  dengine:
    if: contains(github.event.comment.body, '/dengine') || github.event.label.name == 'dengine'
    runs-on: ubuntu-latest
    timeout-minutes: 30
    permissions:
      contents: write
      issues: write
      pull-requests: write
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: OWNER/d-engine@v1
        with:
          llm_api_key: ${{ secrets.LLM_API_KEY }}
          llm_base_url: ${{ vars.LLM_BASE_URL }}
          llm_model: ${{ vars.LLM_MODEL }}
