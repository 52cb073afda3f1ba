#!/bin/sh
# Runs an agent as the first of agent-1, agent-2... that no other container is using.
#
# Replicas cannot have a named volume each, and an anonymous one is not found again after `down`: every `up` would
# add new members, and leave the old ones to be reported unreachable.
set -eu

busy=75
number=1
while :; do
  # The agent inherits the descriptor, and so holds the lock for as long as it lives.
  exec 9>"$AGENTS_DIR/agent-$number.lock"
  flock --nonblock --conflict-exit-code "$busy" 9 && break
  [ $? -eq "$busy" ] || exit 1
  number=$((number + 1))
done

exec muster agent --dir "$AGENTS_DIR/agent-$number" --id "agent-$number" "$@"
