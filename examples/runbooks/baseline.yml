# yaml-language-server: $schema=../../docs/runbook.schema.json
#
# Run it to put the baseline in place. Check it each night, to hear of drift:
#
#   muster schedule add drift --cron '0 3 * * *' --jitter 10m -- runbook run baseline --check --fail-on-change
name: baseline
description: Give every machine the same kernel settings.
parameters:
  folder: { default: /etc/sysctl.d, pattern: '/[\w./-]*/sysctl\.d', description: Where the kernel's settings are kept. }
target: "*"
steps:
  - id: settings
    push: { from: files/90-baseline.conf, to: "${{ params.folder }}/", mode: 0644 }

  - id: load
    when: steps.settings.changed
    exec: [sysctl, --system]
