# Every key is optional. The action reads this file from the default branch.
gate: strict # or no-new-errors, for a repo that does not compile yet
# check_command: npm run typecheck # found by itself; `dengine doctor` shows which
# test_command: npm test # Vitest, Jest and node:test are found by themselves
# conventions:
#   - paths: ["src/api/**"]
#     rule: Validate input with zod.
