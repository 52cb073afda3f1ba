-- A publisher holds a lease for as long as it keeps renewing it. When a lease runs out, the agents
-- that were connected through it are away.
--
-- leases             sorted set: lease id -> when it was last renewed, or 0 once it has been given up
-- lease:ID:members   set: the uids of the members that are connected through it
-- uptime             hash: `last`, when any lease was last renewed; `since`, when the present
--                    unbroken series of renewals began

local LEASE_MS = 6000
-- Publishers renew each second, so a longer silence from all of them means that the mesh was down.
local OUTAGE_MS = 3000

local function lease_renewed_at(lease)
  return tonumber(redis.call('ZSCORE', key('leases'), lease)) or 0
end

local function restart_uptime()
  redis.call('HSET', key('uptime'), 'since', now, 'last', now)
end

-- Returns for how long the mesh has been up. Nobody is blamed for a silence while it was not.
local function renew_lease(lease)
  redis.call('ZADD', key('leases'), now, lease)
  local uptime = redis.call('HMGET', key('uptime'), 'since', 'last')
  if not uptime[2] or now - uptime[2] > OUTAGE_MS then
    restart_uptime()
    return 0
  end
  redis.call('HSET', key('uptime'), 'last', now)
  return now - uptime[1]
end

-- The same, for a script that renews no lease.
local function mesh_uptime_ms()
  local uptime = redis.call('HMGET', key('uptime'), 'since', 'last')
  return uptime[2] and now - uptime[2] <= OUTAGE_MS and now - uptime[1] or 0
end

-- Calls `depart(uid, lease)` for the members of leases that ran out, some thousands at a time, and
-- `forget(lease)` once a lease has none left.
local function reap_leases(uptime_ms, depart, forget)
  local cutoff = uptime_ms > LEASE_MS and now - LEASE_MS or 0
  for _, lease in ipairs(redis.call('ZRANGEBYSCORE', key('leases'), 0, cutoff, 'LIMIT', 0, 10)) do
    redis.call('ZADD', key('leases'), 0, lease)
    local members = key('lease', lease, 'members')
    for _, uid in ipairs(redis.call('SPOP', members, 5000)) do
      depart(uid, lease)
    end
    if redis.call('EXISTS', members) == 0 then
      redis.call('ZREM', key('leases'), lease)
      forget(lease)
    end
  end
end
