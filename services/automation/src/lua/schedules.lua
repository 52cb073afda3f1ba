-- Schedules.
--
-- schedules              sorted set, in the order of its members: the names
-- schedule:NAME          hash: `record` (see record.ts), `action` (encrypted), `hold`, `owner`, and `revision`, which
--                        is new at each write
-- schedule:NAME:ledger   sorted set: LedgerEntry, as JSON -> the time of its slot
-- owner:KEY              set: the names of the schedules that depend on one token or sign-in

-- @include ./work.lua

local function replace_owner(name, owner)
  local schedule = key('schedule', name)
  local before = redis.call('HGET', schedule, 'owner')
  if before and before ~= owner then
    redis.call('SREM', key('owner', before), name)
    redis.call('HDEL', schedule, 'owner')
  end
  if owner and before ~= owner then
    redis.call('SADD', key('owner', owner), name)
    redis.call('HSET', schedule, 'owner', owner)
    enqueue('owner', owner)
  end
end

local function is_current(name, revision)
  return (tonumber(redis.call('HGET', key('schedule', name), 'revision')) or 0) == revision
end
