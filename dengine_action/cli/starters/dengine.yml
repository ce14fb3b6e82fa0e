# Every key is optional. The action reads this file from the default branch.
gate: strict # or no-new-errors, for a repo that does not compile yet
# setup_command: npx prisma generate
# test_command: npm test
# conventions:
#   - paths: ["src/api/**"]
#     rule: Validate input with zod.
# tasks:
#   unused-imports:
#     request: Remove unused imports
