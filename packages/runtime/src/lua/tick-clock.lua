-- Stores the steady clock, for the service's other replicas and for its next start.
--
-- input    isFirst: the replica has no steady clock yet; boot and monotonicMs: its machine's boot id and monotonic clock
-- returns  the steady time
--
-- clock   hash: `steady`, `wall`, `boot` and `monotonic`, as they were at the last tick

local steady = now
if input.isFirst then
  local last = redis.call('HMGET', key('clock'), 'steady', 'wall', 'boot', 'monotonic')
  if last[1] then
    local is_same_boot = input.boot ~= '' and last[3] == input.boot
    steady = last[1] + math.max(0, is_same_boot and input.monotonicMs - last[4] or wall - last[2])
  end
end
redis.call('HSET', key('clock'), 'steady', steady, 'wall', wall, 'boot', input.boot, 'monotonic', input.monotonicMs)
return steady
