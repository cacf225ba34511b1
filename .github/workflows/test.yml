name: Test

on:
  pull_request:
  push:
    branches: [main]
  workflow_call:

permissions:
  contents: read

concurrency:
  group: test-${{ github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}

jobs:
  test:
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    # The tests install Debian's packages, and make namespaces, cgroups, an engine and a cluster.
    container:
      image: rust:1.95-bookworm
      options: --privileged --cgroupns=host --init --volume /var/tmp
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: actions/setup-node@v6
        with:
          node-version: 24
          package-manager-cache: false
      - uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
      - name: Prepare the container
        run: |
          git config --global --add safe.directory "$PWD"
          rustup component add clippy rustfmt
          apt-get update -qq
          apt-get install -qq --no-install-recommends python3-venv
      # Overlays need a folder that is not on one. And under cgroup v2, with no systemd to ask, only the top cgroup
      # can be divided while it has processes.
      - name: Run every linter and test
        env:
          TMPDIR: /var/tmp
        run: |
          echo $$ >/sys/fs/cgroup/cgroup.procs
          .ci/run
