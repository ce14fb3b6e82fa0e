name: D-Engine
description: Turns a comment or a schedule into a PR that passes your type check, linter and tests, or shows the errors.
branding:
  icon: check-circle
  color: green

# Only github_token has a default here: an empty input falls through to the environment and .dengine.yml.
inputs:
  github_token:
    description: Pushes the branch, opens the PR and comments. With an App's token, CI starts on the PR at once.
    default: ${{ github.token }}
  llm_api_key:
    description: The provider's key. Pass it from a secret.
  llm_base_url:
    description: Any OpenAI-compatible server.
  llm_model:
    description: The model's name.
  request:
    description: Runs this request unattended, from any event. Without it or `task`, the event must hold a command.
  task:
    description: Runs the task of this name from .dengine.yml. `all` runs each; `list` only sets the `tasks` output.
  files:
    description: Files to show, instead of selecting them. One `path` or `path#Symbol` a line.
  working_directory:
    description: The project's folder, where it is not the repo's root.
  label:
    description: "The issue label that works as a command. Unset: `dengine`."
  fill_store:
    description: "`true` only downloads the default branch's packages to $RUNNER_TEMP/dengine-store.tar, for actions/cache."
  mode:
    description: What follows a green gate. `fast`, `verify` or `shadow`.
  gate:
    description: Which compile errors count. `strict` or `no-new-errors`.
  checks:
    description: "What the gate runs, from `types`, `lint` and `tests`. Unset: all three."
  allow:
    description: Protected paths that edits may touch, `suppressions` or `dependencies`. One a line.
  skip_projects:
    description: "Projects to leave out of the gate, unless touched: folders or tsconfig paths, one a line."
  max_repairs:
    description: Repair calls in one run.
  max_tokens:
    description: Input plus output, over all calls of a run.
  max_output_tokens:
    description: Output of one call, reasoning included.
  llm_extra_body:
    description: More fields for each model request. A JSON object.
  llm_timeout:
    description: Seconds for one attempt at a model call.
  price_input:
    description: Dollars for a million input tokens.
  price_cached:
    description: Dollars for a million cached input tokens.
  price_output:
    description: Dollars for a million output tokens.
  setup_command:
    description: Builds generated types before each compile.
  check_command:
    description: The type check, in place of the one that is found.
  lint_command:
    description: The linter, in place of the one that is found.
  test_command:
    description: The tests, in place of those that are found.
  command_timeout:
    description: Seconds for one install, compile or command.
  labels:
    description: Labels for each new PR. One a line.
  reviewers:
    description: Users, or org/team names, asked to review each new PR. One a line.
  draft:
    description: Open PRs as drafts.
  push_to_pr:
    description: On a person's PR, push to its branch instead of opening a PR.
  sign_off:
    description: "Add Signed-off-by to each commit. Unset: if the repo asks for it."
  signed_commits:
    description: "Have GitHub sign commits. Unset: if a rule asks."

outputs:
  outcome:
    description: One of `green`, `held`, `no_change`, `planned`, `red`, `rejected`, `unclear`, `error` and `ignored`.
  pr_url:
    description: The PR's address, if there is one.
  pr_number:
    description: The PR's number, if there is one.
  branch:
    description: The branch that holds the change, if there is one.
  tokens:
    description: Input plus output tokens, over all model calls.
  result:
    description: The whole result, as the JSON object that `dengine run --json` prints.
  tasks:
    description: With `request` or `task`, the names of the tasks in .dengine.yml, as a JSON list.

runs:
  using: docker
  image: Dockerfile
