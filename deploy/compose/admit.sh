#!/bin/sh
# Lets the agents' containers in without showing them the administrator's token.
set -eu
umask 077

# An agent that was removed from the mesh has a certificate that no longer works, so it joins as a new machine.
for folder in "$AGENTS_DIR"/agent-*; do
  [ -e "$folder/agent.json" ] || continue
  member=$(muster agents "${folder##*/}" --json)
  [ -n "$member" ] || rm -rf "$folder"
done

# The first time there is none to revoke. Any other fault also fails the next command, which reports it.
muster token revoke compose-agents 2>/dev/null || true
muster token create join --name compose-agents --id 'agent-*' --ttl 1h >"$JOIN_FILE.new"
mv "$JOIN_FILE.new" "$JOIN_FILE"
