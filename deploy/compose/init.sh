#!/bin/sh
# Makes Redis's password and the mesh's credentials, and keeps those that exist. Arguments go to `muster init`.
set -eu

# Redis runs as another user. What keeps these files secret is which containers mount their volume.
umask 022
cd "$REDIS_SECRET_DIR"

# redis.conf comes last, so an interrupted run starts again.
if [ ! -s redis.conf ]; then
  password=$(node --print 'crypto.randomBytes(32).toString("hex")')
  echo "$password" >password
  echo "requirepass $password" >redis.conf.new
  sync password redis.conf.new
  mv redis.conf.new redis.conf
fi

exec muster init "$@"
