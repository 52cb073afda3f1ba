# yaml-language-server: $schema=../../docs/runbook.schema.json
name: patch
description: Install Debian's updates, and reboot the machines that need it.
parameters:
  reboot: { type: choice, choices: [if-needed, always, never], default: if-needed }
approvals: 1
target: I@env:prod
rollout: { batch: [1, 20%], order: natural }
steps:
  - id: upgrade
    sh: apt-get -q update && apt-get -qy dist-upgrade
    env: { DEBIAN_FRONTEND: noninteractive }
    timeout: 30m
    # Another apt may hold the lock.
    retry: { times: 2, every: 1m }

  - id: needed
    exec: [test, -e, /run/reboot-required]
    ok_exit: [0, 1]

  - id: reboot
    when: params.reboot == "always" || (params.reboot == "if-needed" && steps.needed.exitCode == 0)
    reboot: { within: 10m }

  - id: healthy
    exec: [systemctl, is-system-running, --wait]
    timeout: 5m
