-- The queue of things that a replica must look at. An item is a kind and an id, and its name is "KIND:ID".
-- A claim only keeps replicas from repeating each other's work. Every write is guarded by a revision as well.
--
-- due:KIND    sorted set: id -> when it is next due, by `wall` for a schedule and by `now` for anything else
-- claims      sorted set: name -> when its claim runs out
-- claimants   hash: name -> the replica that has claimed it
-- again       set: the claimed names that have become due again meanwhile

-- Replicas look at the queue at least this often.
local POLL_MS = 1000

local function clock_of(kind)
  return kind == 'schedule' and wall or now
end

local function wake(name)
  redis.call('PUBLISH', key('wake'), name)
end

-- Makes the item due no later than `at`, which by default is at once.
local function enqueue(kind, id, at)
  local name = kind .. ':' .. id
  if redis.call('HEXISTS', key('claimants'), name) == 1 then
    redis.call('SADD', key('again'), name)
    return wake('work:' .. name)
  end
  at = at or clock_of(kind)
  if at < (tonumber(redis.call('ZSCORE', key('due', kind), id)) or math.huge) then
    redis.call('ZADD', key('due', kind), at, id)
    if at - clock_of(kind) < POLL_MS then
      wake('work')
    end
  end
end

local function unclaim(name)
  redis.call('ZREM', key('claims'), name)
  redis.call('HDEL', key('claimants'), name)
  return redis.call('SREM', key('again'), name) == 1
end

-- A hold on files is due for release from the moment that it is made, until a record names it. See holds.ts.
local function replace_hold(record_key, hold)
  local before = redis.call('HGET', record_key, 'hold')
  if before and before ~= hold then
    redis.call('HDEL', record_key, 'hold')
    enqueue('hold', before)
  end
  if hold and before ~= hold then
    redis.call('HSET', record_key, 'hold', hold)
    redis.call('ZREM', key('due', 'hold'), hold)
  end
end
