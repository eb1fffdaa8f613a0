# A GitHub Actions workflow that marks each finding on a pull request's own lines. Copy it to .github/workflows.
# The runner needs sqlmend on its PATH, and a way to the database.
name: Check SQL
on: pull_request
permissions:
  contents: read
jobs:
  check:
    runs-on: self-hosted
    steps:
      - uses: actions/checkout@v4
      - run: sqlmend check --format github reports
        env:
          SQLMEND_DB: ${{ secrets.READ_ONLY_DATABASE_URL }}
