-- Has an open tunnel end. Its home hears of that in its next report, and closes it with the last counts. If it has no
-- home, expire-tunnels.lua closes it.
--
-- input    id, ending

-- @include ./tunnels.lua

local tunnel = load_tunnel(input.id)
if tunnel and not (tunnel.ending or tunnel.verdict) then
  tunnel.verdict = input.ending
  save_tunnel(tunnel)
  redis.call('ZADD', key('tunnel-deadlines'), now + HOME_SILENT_MS, tunnel.id)
end
