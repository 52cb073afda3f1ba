-- Admits a tunnel within its limits, and logs its opening. It works in a full Redis, when a shell is needed most.
--
-- input    tunnel (NewTunnel in tunnels/tunnel-store.ts), env: the names of its variables
-- returns  { the tunnel, the address of its agent's publisher }

-- @include ./tunnels.lua

local tunnel = input.tunnel

local function is_at(limit, uid)
  return (tonumber(redis.call('HGET', key('tunnel-counts'), uid)) or 0) >= limit
end

local function too_many(whose, limit, flag)
  return refuse('RESOURCE_EXHAUSTED', whose .. ' has ' .. limit .. ' tunnels open, which is the limit (' .. flag .. ')')
end

local publisher, refusal = publisher_of(tunnel.agentUid, tunnel.member)
if refusal then
  return refusal
elseif is_at(tunnel.policy.maxPerToken, tunnel.ownerUid) then
  return too_many('the ' .. tunnel.who, tunnel.policy.maxPerToken, 'serve --tunnels-per-token')
elseif is_at(tunnel.policy.maxPerAgent, tunnel.agentUid) then
  return too_many('the agent of ' .. tunnel.member, tunnel.policy.maxPerAgent, 'serve --tunnels-per-agent')
end

tunnel.position = string.format('%013.0f', 9999999999999 - wall) .. tunnel.id
tunnel.openedAt, tunnel.since, tunnel.activeAt = wall, now, now
tunnel.epoch, tunnel.attached, tunnel.bytesIn, tunnel.bytesOut = 1, true, 0, 0
save_tunnel(tunnel)
count_tunnel(tunnel, 1)
renew_tunnel(tunnel)
redis.call('ZADD', key('tunnel-ids'), 0, tunnel.id)
redis.call('ZADD', key('tunnels', 'open'), 0, tunnel.position)
if tunnel.policy.recordingRetentionMs > 0 then
  redis.call('ZADD', key('tunnels', 'recorded'), 0, tunnel.position)
end
audit_tunnel('OpenTunnel', tunnel, { env = input.env })
return { describe_tunnel(tunnel), publisher }
