-- Tunnels. None of their bytes come here.
--
-- tunnels            hash: id -> the tunnel, as JSON (StoredTunnel in tunnels/tunnel-store.ts)
-- tunnel-ids         sorted set, by name: every id, for finding one by its prefix
-- tunnels:open       sorted set, by name: the `position` of each open tunnel, which sorts newest first
-- tunnels:recorded   the same, for those that have a recording
-- tunnel-counts      hash: the uid of a token, a person or an agent -> how many of its tunnels are open
-- tunnel-deadlines   sorted set: id -> when an open tunnel is given up, unless its home reports it as attached
-- tunnel-expiries    sorted set: id -> when a closed tunnel is forgotten

-- @include ./audit.lua
-- @include ./members.lua

-- Longer than the ends of a tunnel take to notice that its link has gone silent.
local NOTICE_MS = 20000
-- A home reports each second.
local HOME_SILENT_MS = 4000
-- A caller that comes back late still hears why its tunnel closed.
local KEEP_CLOSED_MS = 60000

local function load_tunnel(id)
  return read_json(key('tunnels'), id)
end

local function save_tunnel(tunnel)
  write_json(key('tunnels'), tunnel.id, tunnel)
end

local function renew_tunnel(tunnel)
  redis.call('ZADD', key('tunnel-deadlines'), now + tunnel.policy.resumeMs + NOTICE_MS, tunnel.id)
end

-- The tunnel as JSON, with what depends on the time.
local function describe_tunnel(tunnel)
  local deadline = tonumber(redis.call('ZSCORE', key('tunnel-deadlines'), tunnel.id)) or 0
  local renewed_at = deadline - tunnel.policy.resumeMs - NOTICE_MS
  tunnel.durationMs = (tunnel.closedAt or now) - tunnel.since
  tunnel.attached = tunnel.attached and now - renewed_at < HOME_SILENT_MS
  return cjson.encode(tunnel)
end

-- Returns where the publisher is that holds an agent's stream, or else nil and a refusal.
local function publisher_of(agent_uid, member_id)
  local agent = load_member(agent_uid)
  if not (agent and agent.lease) then
    return nil, refuse('UNAVAILABLE', member_id .. ' is away')
  end
  local address = redis.call('HGET', key('publisher-addresses'), agent.lease)
  if not address then
    return nil, refuse('UNIMPLEMENTED', 'its publisher has no tunnels')
  end
  return address
end

local function removal_of(tunnel)
  local is_removed = was_removed(tunnel.memberUid) or was_removed(tunnel.agentUid)
  return is_removed and { reason = 'member_removed', error = 'its member was removed from the mesh' } or nil
end

local function audit_tunnel(action, tunnel, details)
  details.tunnel, details['function'] = tunnel.id, tunnel['function']
  details.user, details.destination = tunnel.user, tunnel.destination
  for name, value in pairs(details) do
    details[name] = value ~= '' and (type(value) == 'number' and string.format('%.0f', value) or value) or nil
  end
  local entry = { who = tunnel.who, address = tunnel.address, action = action, details = details }
  entry.members = { tunnel.member }
  append_audit(cjson.encode(entry), '')
end

local function count_tunnel(tunnel, change)
  for _, uid in ipairs({ tunnel.ownerUid, tunnel.agentUid }) do
    if redis.call('HINCRBY', key('tunnel-counts'), uid, change) <= 0 then
      redis.call('HDEL', key('tunnel-counts'), uid)
    end
  end
end

local function close_tunnel(tunnel, ending)
  tunnel.ending, tunnel.closedAt = ending, now
  -- A shell that never started has nothing to replay.
  if ending.reason == 'cannot_open' or ending.reason == 'not_allowed' then
    tunnel.policy.recordingRetentionMs = 0
    redis.call('ZREM', key('tunnels', 'recorded'), tunnel.position)
  end
  save_tunnel(tunnel)
  count_tunnel(tunnel, -1)
  redis.call('ZREM', key('tunnels', 'open'), tunnel.position)
  redis.call('ZREM', key('tunnel-deadlines'), tunnel.id)
  local keep_ms = tunnel.policy.recordingRetentionMs > 0 and tunnel.policy.recordingRetentionMs or KEEP_CLOSED_MS
  redis.call('ZADD', key('tunnel-expiries'), now + keep_ms, tunnel.id)
  audit_tunnel('CloseTunnel', tunnel, {
    ended = ending.reason,
    error = ending.error,
    exitCode = ending.exitCode,
    durationMs = now - tunnel.since,
    bytesIn = tunnel.bytesIn,
    bytesOut = tunnel.bytesOut,
    recording = tunnel.recordingIncomplete and 'incomplete' or nil,
  })
end
