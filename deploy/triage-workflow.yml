# Files each morning's Play reviews as issues. The issues themselves record what has been counted.
on:
  schedule: [{cron: "0 6 * * *"}]
permissions: {contents: read, issues: write}
concurrency: triage
jobs:
  triage:
    runs-on: ubuntu-latest
    steps:
      - {uses: actions/checkout@v5, with: {persist-credentials: false, fetch-depth: 0}}
      - run: cargo install --locked --git https://github.com/OWNER/bugsleuth
      - env:
          GITHUB_TOKEN: ${{ github.token }}
          PLAY_KEY: ${{ secrets.PLAY_KEY }}
          # An issue filed with the workflow's token starts no other workflow. So this step diagnoses
          # all ten that it may file, once you name a model:
          BUGSLEUTH_EXPLORER: ${{ vars.BUGSLEUTH_EXPLORER }}
          BUGSLEUTH_EXPLORER_API_KEY: ${{ secrets.BUGSLEUTH_EXPLORER_API_KEY }}
        run: >-
          bugsleuth triage --play-package com.example.app --play-key-file <(printenv PLAY_KEY)
          --repo . --diagnose 10 --file-issues "$GITHUB_REPOSITORY" --format markdown >>"$GITHUB_STEP_SUMMARY"
