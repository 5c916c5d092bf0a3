name: bugsleuth
description: Answer a bug report with one comment, its citations checked against the code
branding:
  icon: search
  color: orange

inputs:
  token:
    description: A token that can read contents and write issues
    default: ${{ github.token }}
  explorer:
    description: The model that investigates, such as anthropic:MODEL. With none, the comment has ranked suspects. An agent needs bubblewrap, and on Ubuntu 24.04 its AppArmor profile, as docs/agents.md shows
  explorer-url:
    description: The base URL of the explorer's server, if it is not the provider's own
  api-key:
    description: The explorer's key, from a secret
  explorer-headers:
    description: Further headers for the explorer's server, as in BUGSLEUTH_EXPLORER_HEADERS
  structurer:
    description: The model that structures the report; by default the explorer
  max-cost:
    description: The most that one run may cost, in US dollars
  install-only:
    description: With `true`, put bugsleuth on the path for later steps, and handle no event

runs:
  using: composite
  steps:
    - name: Install bugsleuth
      shell: bash
      # A composite action learns its repository and ref only through `env`.
      env:
        ACTION_REPOSITORY: ${{ github.action_repository }}
        ACTION_REF: ${{ github.action_ref }}
      run: |
        source=$GITHUB_ACTION_PATH
        if [[ -z $ACTION_REPOSITORY || -d $source/.git ]]; then
          # Used by its path, the action is not told its own, so its checkout is asked.
          export ACTION_REPOSITORY="" ACTION_REF=""
          if origin=$(git --git-dir="$source/.git" remote get-url origin 2>/dev/null); then
            origin=${origin%.git}
            ACTION_REPOSITORY=${origin#"$GITHUB_SERVER_URL/"}
            ACTION_REF=$(git --git-dir="$source/.git" tag --list 'v*' --points-at HEAD | tail -n 1)
          fi
          # Inside the workspace, a build would obey the project's own Cargo and rustup files.
          source=$(mktemp -d "$RUNNER_TEMP/bugsleuth-source.XXXXXX")
          cp -R "$GITHUB_ACTION_PATH/." "$source"
        fi
        GITHUB_ACTION_PATH=$source bash "$source/deploy/install-for-action" "$RUNNER_TEMP/bugsleuth"
    - name: Put bugsleuth on the path
      if: inputs.install-only == 'true'
      shell: bash
      run: echo "$RUNNER_TEMP/bugsleuth/bin" >>"$GITHUB_PATH"
    - name: Run bugsleuth
      if: inputs.install-only != 'true'
      shell: bash
      env:
        GITHUB_TOKEN: ${{ inputs.token }}
        BUGSLEUTH_EXPLORER: ${{ inputs.explorer }}
        BUGSLEUTH_EXPLORER_URL: ${{ inputs.explorer-url }}
        BUGSLEUTH_EXPLORER_API_KEY: ${{ inputs.api-key }}
        BUGSLEUTH_EXPLORER_HEADERS: ${{ inputs.explorer-headers }}
        BUGSLEUTH_STRUCTURER: ${{ inputs.structurer }}
        BUGSLEUTH_MAX_COST: ${{ inputs.max-cost }}
      run: |
        [[ -n $BUGSLEUTH_MAX_COST ]] || unset BUGSLEUTH_MAX_COST
        exec "$RUNNER_TEMP/bugsleuth/bin/bugsleuth" action
