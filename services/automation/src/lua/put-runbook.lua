-- Stores a runbook's next version in place of the one before.
--
-- input    name; version; hold, if it has files; limit
-- blobs    1: its record; 2: its source; 3: its files
-- returns  1, or 0 if that is not the next version
-- refuses  RESOURCE_EXHAUSTED
--
-- runbooks           sorted set, in the order of its members: the names
-- runbook:NAME       hash: `record` (RunbookRecord in runbook-store.ts), `source`, `files` and `hold`
-- runbook-versions   hash: name -> its last version. It outlasts a removal, so that no version is used twice

-- @include ./work.lua

local runbook = key('runbook', input.name)
if (tonumber(redis.call('HGET', key('runbook-versions'), input.name)) or 0) + 1 ~= input.version then
  return 0
elseif input.limit <= redis.call('ZCARD', key('runbooks')) and redis.call('EXISTS', runbook) == 0 then
  return refuse('RESOURCE_EXHAUSTED', 'the mesh has ' .. input.limit .. ' runbooks, which is the limit')
end
redis.call('HSET', runbook, 'record', blob(1), 'source', blob(2), 'files', blob(3))
redis.call('HSET', key('runbook-versions'), input.name, input.version)
redis.call('ZADD', key('runbooks'), 0, input.name)
replace_hold(runbook, input.hold)
return 1
