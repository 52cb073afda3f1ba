-- Renews a replica's claims, and gives it what is due.
--
-- input    replica; leaseMs; held: the names to renew; room: kind -> how many more it takes
-- returns  { now, wall, the names that it has claimed, those of `held` that it has lost, how long until more is due }

-- @include ./work.lua

local lost = {}
for _, name in ipairs(input.held) do
  if redis.call('HGET', key('claimants'), name) == input.replica then
    redis.call('ZADD', key('claims'), now + input.leaseMs, name)
  else
    table.insert(lost, name)
  end
end

for _, name in ipairs(redis.call('ZRANGEBYSCORE', key('claims'), 0, now, 'LIMIT', 0, 1000)) do
  unclaim(name)
  enqueue(name:match('([^:]+):(.*)'))
end

local claimed, wait_ms = {}, POLL_MS
for kind, room in pairs(input.room) do
  local due = key('due', kind)
  local ids = redis.call('ZRANGEBYSCORE', due, '-inf', clock_of(kind), 'LIMIT', 0, room)
  for _, id in ipairs(ids) do
    local name = kind .. ':' .. id
    redis.call('ZREM', due, id)
    redis.call('ZADD', key('claims'), now + input.leaseMs, name)
    redis.call('HSET', key('claimants'), name, input.replica)
    table.insert(claimed, name)
  end
  local first = #ids < room and redis.call('ZRANGE', due, 0, 0, 'WITHSCORES')[2]
  if first then
    wait_ms = math.min(wait_ms, math.ceil(first - clock_of(kind)))
  end
end
return { now, wall, claimed, lost, wait_ms }
