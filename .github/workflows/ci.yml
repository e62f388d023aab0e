name: CI
on:
  push:
    branches: [main]
  pull_request:
permissions:
  contents: read
jobs:
  test:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, macos-latest, windows-latest]
        node: ["20.19", "24"]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 40
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v4
      # Kimi needs a newer Node than the oldest that we support.
      - uses: actions/setup-node@v4
        with:
          node-version: "24"
      - run: echo "OMK_TEST_NODE=$(node -p process.execPath)" >> "$GITHUB_ENV"
      - uses: actions/setup-node@v4
        with:
          node-version: ${{ matrix.node }}
      - if: runner.os == 'macOS'
        run: brew install tmux
      # Ubuntu forbids bubblewrap its user namespace, and the tests need both kinds of sandbox.
      - if: runner.os == 'Linux'
        run: sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
      # The tests install Gitea with it.
      - if: runner.os != 'Windows'
        uses: mamba-org/setup-micromamba@v2
      - if: runner.os != 'Windows'
        run: .ci/run
      # test/platform takes the hook, the proof and a backlog through real processes. The rest need a POSIX system.
      - if: runner.os == 'Windows'
        run: |
          npm ci
          npm run lint
          npm run typecheck
          npx vitest run test/rules/loop test/backlog test/package test/platform
