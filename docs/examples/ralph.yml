# Save as .github/workflows/ralph.yml. The machine is new each time, so a ticket that is cut off begins again.
on:
  schedule:
    - cron: "0 * * * *"
  workflow_dispatch:
    inputs:
      resume: { description: Release an emergency stop, type: boolean }
concurrency: ralph
permissions: { contents: read }
jobs:
  issues:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
        with: { persist-credentials: false, fetch-depth: 0 }
      - uses: actions/setup-node@v4
        with: { node-version: 24 }
      # This holds any emergency stop, and the updates that a tracker has yet to get.
      - uses: actions/cache/restore@v4
        with: { path: ~/.omk-ralph, key: "ralph-${{ github.run_id }}", restore-keys: ralph- }
      # KIMI_CONFIG is a config.toml with your provider and key. `npm pack` in omk-ralph makes the tarball.
      - env: { KIMI_CONFIG: "${{ secrets.KIMI_CONFIG }}" }
        run: |
          npm ci && npm install -g @moonshot-ai/kimi-code ./tools/omk-ralph.tgz
          mkdir -p ~/.kimi-code && printenv KIMI_CONFIG > ~/.kimi-code/config.toml
          git config user.name Ralph && git config user.email bot@example.com
      - if: inputs.resume
        run: omk-ralph resume
      # RALPH_TOKEN is a personal or an app's token: pull requests that are made with the workflow's own start no CI.
      - run: omk-ralph run --github ralph --pr --max-time 5h || [ $? = 3 ]
        env: { GH_TOKEN: "${{ secrets.RALPH_TOKEN }}" }
      - if: always()
        uses: actions/cache/save@v4
        with: { path: ~/.omk-ralph, key: "ralph-${{ github.run_id }}" }

# For Jira tickets as commits on the branch, set `contents: write`, and put these in place of the `run --github` step:
#     - run: omk-ralph run --jira 'filter = 10042' --max-time 5h || [ $? = 3 ]
#       env:
#         JIRA_BASE_URL: ${{ secrets.JIRA_BASE_URL }}
#         JIRA_EMAIL: ${{ secrets.JIRA_EMAIL }}
#         JIRA_API_TOKEN: ${{ secrets.JIRA_API_TOKEN }}
#     - if: always()
#       run: gh auth setup-git && git push origin HEAD
#       env: { GH_TOKEN: '${{ github.token }}' }
