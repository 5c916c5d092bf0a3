# Copy to .github/workflows/bugsleuth.yml, and replace OWNER with the account that hosts bugsleuth.
on: {issues: {types: [opened, labeled, typed]}, issue_comment: {types: [created]}}
permissions: {contents: read, issues: write}
jobs:
  bugsleuth:
    if: (github.event_name == 'issues' && (github.event.action != 'labeled' || github.event.label.name == 'bug')) || contains(github.event.comment.body, '/diagnose') || contains(github.event.comment.body, '/bugsleuth')
    concurrency: {group: "bugsleuth-${{ github.event.issue.number }}", cancel-in-progress: false}
    runs-on: ubuntu-latest
    steps:
      # The ranking learns from the history, and versions are matched to its tags.
      - {uses: actions/checkout@v5, with: {persist-credentials: false, fetch-depth: 0}}
      - uses: OWNER/bugsleuth@v0.1.0
        # For a diagnosis in place of ranked suspects, name a model:
        # with: {explorer: "anthropic:MODEL", api-key: "${{ secrets.ANTHROPIC_API_KEY }}"}
