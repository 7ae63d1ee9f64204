# A GitHub Actions workflow that checks a topology on every change. Copy it to
# .github/workflows/. As written it builds topicbridge from this repository and checks the
# example; point CONFIG at your own file, whose source should read the two URLs with env(),
# and DEFINITIONS at your definitions export.
name: topology

on: [push, pull_request]

permissions:
  contents: read

jobs:
  verify:
    runs-on: ubuntu-latest
    timeout-minutes: 15
    services:
      rabbitmq:
        image: rabbitmq:4.2-management
        env: # an administrator of this throwaway broker
          RABBITMQ_DEFAULT_USER: ci
          RABBITMQ_DEFAULT_PASS: ci
        ports:
          - 127.0.0.1:5672:5672
          - 127.0.0.1:15672:15672
        # Run as root, the probe could create an Erlang cookie that the broker cannot read.
        options: >-
          --health-cmd "gosu rabbitmq rabbitmq-diagnostics -q check_port_listener 15672"
          --health-interval 5s --health-timeout 15s --health-retries 24
    env:
      CONFIG: configs/news-agency.hcl
      DEFINITIONS: configs/news-agency.json
      RABBITMQ_URL: amqp://ci:ci@127.0.0.1:5672
      RABBITMQ_MANAGEMENT_URL: http://127.0.0.1:15672
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 2 # a pull request is checked out merged, so HEAD^ is its base branch
      - uses: actions/setup-go@v5
        with:
          go-version-file: go.mod
      - run: go install ./cmd/topicbridge

      - name: Prove the plan
        run: topicbridge verify -c "$CONFIG" --format junit | tee verify.xml
        shell: bash # with pipefail, so that tee does not hide a failure

      # Fails if the pull request alters what any queue gets. To fail only for what is lost,
      # removed or unproven, add --allow added,gains.
      - name: Compare the routing with the base branch
        if: ${{ !cancelled() && github.event_name == 'pull_request' }}
        run: git show "HEAD^:$DEFINITIONS" | topicbridge verify -d "$DEFINITIONS" --against - --format markdown | tee -a "$GITHUB_STEP_SUMMARY"
        shell: bash

      - name: Check it on RabbitMQ and the sandbox
        if: ${{ !cancelled() }}
        run: topicbridge verify --live -c "$CONFIG" --format junit | tee verify-live.xml
        shell: bash

      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: junit
          path: verify*.xml
