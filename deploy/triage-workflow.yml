# Files each morning's Play reviews as issues. The issues themselves record what has been counted.
# It finds bugsleuth as workflow.yml does.
on:
  schedule: [{cron: "0 6 * * *"}]
permissions: {contents: read, issues: write}
concurrency: triage
jobs:
  triage:
    runs-on: ubuntu-latest
    steps:
      - {uses: actions/checkout@v5, with: {path: app, persist-credentials: false, fetch-depth: 0}}
      - {uses: actions/checkout@v5, with: {repository: "${{ vars.BUGSLEUTH_REPOSITORY || format('{0}/bugsleuth', github.repository_owner) }}", ref: "${{ vars.BUGSLEUTH_REF }}", path: .bugsleuth, persist-credentials: false, fetch-depth: 0}}
      - {uses: ./.bugsleuth, with: {install-only: true}}
      - env:
          GITHUB_TOKEN: ${{ github.token }}
          PLAY_KEY: ${{ secrets.PLAY_KEY }}
          # An issue filed with the workflow's token starts no other workflow. So this step diagnoses
          # all ten that it may file, once you name a model:
          BUGSLEUTH_EXPLORER: ${{ vars.BUGSLEUTH_EXPLORER }}
          BUGSLEUTH_EXPLORER_API_KEY: ${{ secrets.BUGSLEUTH_EXPLORER_API_KEY }}
        run: >-
          bugsleuth triage --play-package com.example.app --play-key-file <(printenv PLAY_KEY)
          --repo app --diagnose 10 --file-issues "$GITHUB_REPOSITORY" --format markdown >>"$GITHUB_STEP_SUMMARY"
