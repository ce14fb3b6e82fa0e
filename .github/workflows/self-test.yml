# Runs the container action as a user's job does, against this repo on GitHub: on the demo's shop, with a
# scripted model. A push holds the change on a branch. A run by hand opens the PR too, which needs
# "Allow GitHub Actions to create and approve pull requests". Both delete their branch, which closes the PR.
name: Self-test
on:
  push:
    branches: [main]
  workflow_dispatch:
permissions: {}
jobs:
  action:
    runs-on: ubuntu-latest
    timeout-minutes: 20
    permissions:
      contents: write # push the branch and the record, and delete them
      pull-requests: write # open the PR
    env:
      EXPECTED: ${{ github.event_name == 'push' && 'held' || 'green' }}
      SIGN_IN: '!printf "username=x-access-token\npassword=%s\n" "$TOKEN" #'
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - name: Start the model where a container can reach it
        id: model
        run: |
          address=$(docker network inspect bridge --format '{{(index .IPAM.Config 0).Gateway}}')
          nohup python3 tests/image/scripted_model.py "$address" 8417 >"$RUNNER_TEMP/model.log" 2>&1 &
          printf 'pid=%s\nurl=http://%s:8417/v1\n' "$!" "$address" >>"$GITHUB_OUTPUT"
          curl --silent --show-error --retry 5 --retry-connrefused --output /dev/null "http://$address:8417"
      - id: dengine
        uses: ./ # zizmor: ignore[self-repository] actionlint rejects the $/ form.
        with:
          # A request is never run twice, so each run words its own.
          request: Add a greeting for the cart (self-test ${{ github.run_id }}.${{ github.run_attempt }})
          working_directory: dengine_action/cli/demo_data/shop
          mode: ${{ env.EXPECTED == 'held' && 'shadow' || 'fast' }}
          llm_api_key: the-scripted-model-reads-no-key
          llm_base_url: ${{ steps.model.outputs.url }}
          llm_model: scripted
      - name: Check the outputs, the branch and the workspace
        env:
          OUTCOME: ${{ steps.dengine.outputs.outcome }}
          BRANCH: ${{ steps.dengine.outputs.branch }}
          PR_URL: ${{ steps.dengine.outputs.pr_url }}
          TOKEN: ${{ github.token }}
        run: |
          test "$OUTCOME" = "$EXPECTED"
          test "$OUTCOME" = held || test -n "$PR_URL"
          test -z "$(git status --porcelain --ignored)$(find . ! -user "$(id -u)")"
          git -c "credential.helper=$SIGN_IN" fetch --quiet --depth=2 origin "refs/heads/$BRANCH"
          test "$(git diff --name-only FETCH_HEAD^ FETCH_HEAD)" = dengine_action/cli/demo_data/shop/src/greeting.ts
      - name: Clean up
        if: always() && steps.model.outputs.pid
        env:
          MODEL: ${{ steps.model.outputs.pid }}
          BRANCH: ${{ steps.dengine.outputs.branch }}
          TOKEN: ${{ github.token }}
        run: |
          kill "$MODEL"
          test -z "$BRANCH" || git -c "credential.helper=$SIGN_IN" push --quiet origin \
            ":refs/heads/$BRANCH" ":refs/dengine/records/${BRANCH#dengine/}"
