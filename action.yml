name: jev-planner review
description: Reviews a pull request with AI agents, and posts their findings on its lines.
inputs:
  anthropic-api-key:
    description: The key with which Claude Code reviews.
    default: ""
  typesafe-api-key:
    description: The key for Jev. Without one, an agent judges.
    default: ""
  arguments:
    description: More arguments for `jev-planner review`, separated by spaces.
    default: ""
  token:
    description: A token that may write to pull requests.
    default: ${{ github.token }}

runs:
  using: composite
  steps:
    - name: Decide what to do
      id: decide
      shell: bash
      working-directory: ${{ github.action_path }}
      env:
        EVENT: ${{ github.event_name }}
        HEAD_REPOSITORY: ${{ github.event.pull_request.head.repo.full_name }}
      run: |
        if [ "$EVENT" = push ]; then
          # Pull requests share a cache only if the default branch wrote it.
          work=install
        elif [ "$EVENT" != pull_request ]; then
          echo "::error title=Not reviewed::This action runs on pull_request and push, not on $EVENT."
          exit 1
        elif [ "$HEAD_REPOSITORY" != "$GITHUB_REPOSITORY" ] || [ "$GITHUB_ACTOR" = "dependabot[bot]" ]; then
          echo "::warning title=Not reviewed::Pull requests from forks and from Dependabot get no secrets."
          work=nothing
        else
          work=review
        fi
        source=$(find Cargo.* build.rs providers.kdl prompts src workflows -type f -exec sha256sum {} + | sort | sha256sum)
        echo "work=$work" >> "$GITHUB_OUTPUT"
        echo "key=jev-planner-${ImageOS:-$RUNNER_OS}-$RUNNER_ARCH-${source%% *}" >> "$GITHUB_OUTPUT"

    - uses: actions/cache/restore@v6
      id: cache
      if: steps.decide.outputs.work != 'nothing'
      with:
        path: ${{ runner.temp }}/jev-planner
        key: ${{ steps.decide.outputs.key }}
    # Both installers read settings from their folder, so neither runs in the pull request's.
    - name: Install jev-planner
      if: steps.decide.outputs.work != 'nothing' && steps.cache.outputs.cache-hit != 'true'
      shell: bash
      working-directory: ${{ github.action_path }}
      run: cargo install --locked --path . --root "$RUNNER_TEMP/jev-planner"
    # At once, since a job that a finding fails saves no cache at its end.
    - uses: actions/cache/save@v6
      if: steps.decide.outputs.work != 'nothing' && steps.cache.outputs.cache-hit != 'true'
      with:
        path: ${{ runner.temp }}/jev-planner
        key: ${{ steps.decide.outputs.key }}
    - name: Install Claude Code
      if: steps.decide.outputs.work == 'review' && inputs.anthropic-api-key != ''
      shell: bash
      working-directory: ${{ github.action_path }}
      run: |
        npm install --global @anthropic-ai/claude-code@2.1.358
        node "$(npm root --global)/@anthropic-ai/claude-code/install.cjs"

    - uses: actions/checkout@v7
      if: steps.decide.outputs.work == 'review'
      with:
        ref: ${{ github.event.pull_request.head.sha }}
        path: jev-planner-change
        fetch-depth: 0
        persist-credentials: false
    - name: List the comments so far
      if: steps.decide.outputs.work == 'review'
      shell: bash
      working-directory: ${{ runner.temp }}
      env:
        GH_TOKEN: ${{ inputs.token }}
        PULL: repos/${{ github.repository }}/pulls/${{ github.event.pull_request.number }}
      run: |
        gh api --paginate "$PULL/reviews" > posted.json
        gh api --paginate "$PULL/comments" >> posted.json
        jq -r '.pull_request | .title, "", .body // ""' "$GITHUB_EVENT_PATH" | sed 's/^/> /' > pull-request.md

    - name: Review
      id: review
      if: steps.decide.outputs.work == 'review'
      shell: bash
      working-directory: ${{ runner.temp }}
      env:
        ANTHROPIC_API_KEY: ${{ inputs.anthropic-api-key }}
        TYPESAFE_API_KEY: ${{ inputs.typesafe-api-key }}
        BASE: ${{ github.event.pull_request.base.sha }}
        ARGUMENTS: ${{ inputs.arguments }}
      run: |
        read -ra arguments <<< "$ARGUMENTS"
        code=0
        jev-planner/bin/jev-planner review "$BASE" --cwd "$GITHUB_WORKSPACE/jev-planner-change" \
          --posted posted.json --context pull-request.md --set format=github-review --no-json \
          --rounds-dir "$RUNNER_TEMP/review-run" "${arguments[@]}" < /dev/null > review.json || code=$?
        echo "code=$code" >> "$GITHUB_OUTPUT"

    - name: Post the review
      if: steps.decide.outputs.work == 'review'
      shell: bash
      working-directory: ${{ runner.temp }}
      env:
        GH_TOKEN: ${{ inputs.token }}
        PULL: repos/${{ github.repository }}/pulls/${{ github.event.pull_request.number }}
        CODE: ${{ steps.review.outputs.code }}
      run: |
        if [ -s review.json ]; then
          cat review-run/round1/review.md >> "$GITHUB_STEP_SUMMARY" || true
          has_news=$(jq '.comments != [] or (.body | contains("\n### "))' review.json)
          if [ "$has_news" = true ] && ! gh api --silent "$PULL/reviews" --input review.json 2> refusal.txt; then
            cat refusal.txt
            # GitHub turns down a whole review for one anchor. After any other error, the review may have arrived.
            grep -q "HTTP 422" refusal.txt
            # It takes 65,536 characters, and a cut inside a line could open that line's code.
            jq '{event, body: (
              [.body, (.comments[] | "### `\(.path | gsub("[`\n]"; " ")):\(.line)`\n\n\(.body)")] | join("\n\n")
              | if length > 65000 then .[:65000] | split("\n")[:-1] | join("\n") else . end
            )}' review.json |
              gh api --silent "$PULL/reviews" --input -
          fi
        fi
        exit "$CODE"

    - uses: actions/upload-artifact@v7
      if: always() && steps.decide.outputs.work == 'review'
      with:
        name: review-run-${{ github.job }}-${{ github.run_attempt }}
        path: ${{ runner.temp }}/review-run
        if-no-files-found: ignore
