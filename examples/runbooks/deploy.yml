# yaml-language-server: $schema=../../docs/runbook.schema.json
#
# Each web machine leaves the balancer, gets the release, and returns once it is healthy. One that fails gets its old
# release back. `shopctl` stands for your own tool, and the label `port` says where the machine's shop listens.
name: deploy
description: Put a release on the web machines, without dropping a request.
parameters:
  version: { type: text, pattern: '\d+\.\d+\.\d+', required: true, description: "The release, such as 1.4.0." }
target: I@role:web
rollout: { batch: [1, 50%], max_failures: 0 }
steps:
  - id: drain
    on: lb-1
    run: cmd.script
    args: [files/haproxy-server.py, drain, "shop/${{ member.id }}"]
    timeout: 2m
    undo:
      on: lb-1
      run: cmd.script
      args: [files/haproxy-server.py, enable, "shop/${{ member.id }}"]

  - id: previous
    exec: [shopctl, version]

  - id: install
    when: steps.previous.stdout.trim() != params.version
    exec: [shopctl, install, "${{ params.version }}"]
    undo:
      sh: shopctl install "$PREVIOUS" && curl -fsS --retry 10 --retry-delay 1 --retry-connrefused "localhost:$PORT/version"
      env: { PREVIOUS: "${{ steps.previous.stdout.trim() }}", PORT: "${{ member.labels.port }}" }

  - id: healthy
    sh: curl -fsS "localhost:$PORT/version" | grep -qxF "$PARAM_VERSION"
    env: { PORT: "${{ member.labels.port }}" }
    retry: { times: 5, every: 1s }

  - id: enable
    on: lb-1
    run: cmd.script
    args: [files/haproxy-server.py, enable, "shop/${{ member.id }}"]
