# Copy to .github/workflows/bugsleuth.yml. It runs this account's fork of bugsleuth, or the one that
# the variable BUGSLEUTH_REPOSITORY names, at BUGSLEUTH_REF or else its default branch.
on: {issues: {types: [opened, reopened, labeled, typed]}, issue_comment: {types: [created]}}
permissions: {contents: read, issues: write}
jobs:
  bugsleuth:
    if: (github.event_name == 'issues' && (github.event.action != 'labeled' || contains(github.event.label.name, 'bug'))) || contains(github.event.comment.body, '/diagnose') || contains(github.event.comment.body, '/bugsleuth') || contains(github.event.comment.body, format('@{0}', vars.BUGSLEUTH_LOGIN || 'github-actions'))
    # On Enterprise Server, take `queue` out if it is refused.
    concurrency: {group: "bugsleuth-${{ github.event.issue.number }}", queue: max}
    runs-on: ubuntu-latest
    steps:
      # The ranking learns from the history, and versions are matched to its tags.
      - {uses: actions/checkout@v5, with: {persist-credentials: false, fetch-depth: 0}}
      - {uses: actions/checkout@v5, with: {repository: "${{ vars.BUGSLEUTH_REPOSITORY || format('{0}/bugsleuth', github.repository_owner) }}", ref: "${{ vars.BUGSLEUTH_REF }}", path: .bugsleuth, persist-credentials: false, fetch-depth: 0}}
      - uses: ./.bugsleuth
        # For a diagnosis in place of ranked suspects, name a model:
        # with: {explorer: "anthropic:MODEL", api-key: "${{ secrets.ANTHROPIC_API_KEY }}"}
