-- Closes the tunnels that no home looks after, and forgets closed ones when their time is up.
--
-- returns  1 if there may be more to do

-- @include @muster/runtime/lua/leases.lua
-- @include ./tunnels.lua

local BATCH = 500

-- While the publishers could not report, their silence meant nothing.
local given_up = {}
if mesh_uptime_ms() > HOME_SILENT_MS then
  given_up = redis.call('ZRANGEBYSCORE', key('tunnel-deadlines'), 0, now, 'LIMIT', 0, BATCH)
end
for _, id in ipairs(given_up) do
  local tunnel = load_tunnel(id)
  -- Its last home may have had output that it never stored.
  tunnel.recordingIncomplete = tunnel.policy.recordingRetentionMs > 0
  close_tunnel(tunnel, tunnel.verdict or { reason = 'link_lost', error = 'its link broke, and it was not resumed' })
end

local expired = redis.call('ZRANGEBYSCORE', key('tunnel-expiries'), 0, now, 'LIMIT', 0, BATCH)
for _, id in ipairs(expired) do
  redis.call('ZREM', key('tunnels', 'recorded'), load_tunnel(id).position)
  redis.call('ZREM', key('tunnel-ids'), id)
  redis.call('ZREM', key('tunnel-expiries'), id)
  redis.call('HDEL', key('tunnels'), id)
end
return (#given_up == BATCH or #expired == BATCH) and 1 or 0
