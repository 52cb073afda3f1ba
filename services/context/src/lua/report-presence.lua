-- Renews a publisher's lease, applies what happened there, and reaps leases that have run out.
-- Safe to repeat.
--
-- input    lease, sequence, graceMs, crowded, address, departures, arrivals, facts (see ReportPresenceRequest)
-- blobs    facts and drifting facts, as JSON
-- returns  nil if the lease has expired, else { { { verdict, detail, id }... }, evictions }
--          A verdict is "admitted" with the connection number, "held" with the holder's address,
--          "removed", or "unknown" if there is no record of the member.
-- emits    online, away, absent, facts, cloned
--
-- lease-sequences       hash: lease id -> how many of its reports have been applied
-- publisher-addresses   hash: lease id -> where other publishers reach its publisher
-- absences              sorted set: uid -> when it went away, until it is back or its grace has run out
-- crowded-at            when a publisher last said that a fleet was coming back

-- @include @muster/runtime/lua/leases.lua
-- @include ./members.lua
-- @include ./observations.lua

-- Without this limit, one member could fill Redis by changing its facts again and again.
local LOGGED_FACTS_BYTES = 8192

local lease = input.lease
local applied = tonumber(redis.call('HGET', key('lease-sequences'), lease)) or 0
-- If Redis has applied fewer reports than the publisher saw answered, it lost some. If one more, this is a repeat.
local in_step = applied == input.sequence or applied == input.sequence + 1
if not in_step or (applied > 0 and lease_renewed_at(lease) == 0) then
  redis.call('ZADD', key('leases'), 'XX', 0, lease)
  return nil
end
local uptime_ms = renew_lease(lease)
redis.call('HSET', key('lease-sequences'), lease, input.sequence + 1)
if input.address ~= '' then
  redis.call('HSETNX', key('publisher-addresses'), lease, input.address)
end

local function mark_away(member)
  redis.call('SREM', key('lease', member.lease, 'members'), member.uid)
  member.lease = nil
  member.presenceChangedAt, member.awaySince = wall, now
  member.inGrace = true
  redis.call('ZADD', key('absences'), now, member.uid)
  save_member(member, 'away')
end

-- As for runs, no grace runs out until the mesh has been up, and letting agents in, for a whole grace.
local function end_graces()
  if input.crowded then
    redis.call('SET', key('crowded-at'), now)
  end
  local calm_ms = now - (tonumber(redis.call('GET', key('crowded-at'))) or 0)
  if math.min(uptime_ms, calm_ms) < input.graceMs then
    return
  end
  for _, uid in ipairs(redis.call('ZRANGEBYSCORE', key('absences'), 0, now - input.graceMs, 'LIMIT', 0, 5000)) do
    redis.call('ZREM', key('absences'), uid)
    local member = load_member(uid)
    if member then
      member.inGrace = nil
      -- A replica of an older release admits a member and leaves it listed here.
      save_member(member, member.lease and 'online' or 'absent')
    end
  end
end

local function store_facts(member, facts)
  if facts and redis.call('HGET', key('facts'), member.uid) ~= blob(facts) then
    redis.call('HSET', key('facts'), member.uid, blob(facts))
    save_member(member, 'facts', 'facts', #blob(facts) <= LOGGED_FACTS_BYTES and blob(facts) or '')
  end
end

-- The process that has the stream keeps it. A clone that was refused stays out for the grace after
-- the holder's link drops as well, so that it does not slip in while the holder reconnects.
local function is_held_against(member, arrival)
  if arrival.instance == member.instance then
    return false
  end
  if member.lease and now - lease_renewed_at(member.lease) <= OUTAGE_MS then
    return true
  end
  local known_clone = member.clone and member.clone.origin == arrival.origin and arrival.origin ~= member.origin
  local away_since = member.awaySince or member.presenceChangedAt
  return known_clone and (member.lease ~= nil or math.min(uptime_ms, now - away_since) < input.graceMs)
end

local function admit(arrival)
  local member = load_member(arrival.uid)
  if not member then
    return { was_removed(arrival.uid) and 'removed' or 'unknown', '', '' }
  end
  if is_held_against(member, arrival) then
    local since = member.clone and member.clone.origin == arrival.origin and member.clone.since or now
    -- From the holder's own folder and boot it is the same agent, restarted behind a link that has
    -- not been found dead yet, unless the holder outlasts the keepalive.
    local suspect = arrival.origin ~= member.origin or now - since > 20000
    member.clone = { origin = arrival.origin, address = arrival.address, since = since, seenAt = now, suspect = suspect }
    save_member(member, 'cloned')
    return { 'held', member.address, member.id }
  end

  evict(member, 'replaced')
  -- See join.lua.
  if member.context then
    member.context = nil
    redis.call('HDEL', key('reachability'), member.uid)
  end
  if member.clone and member.clone.origin == arrival.origin then
    member.clone = nil
  end
  member.presenceChangedAt, member.awaySince = member.lease and member.presenceChangedAt or wall, nil
  -- The connection number is taken from the clock, so that it still grows after Redis has lost a write.
  member.connection = math.max((member.connection or 0) + 1, now)
  member.lease, member.instance, member.origin = lease, arrival.instance, arrival.origin
  member.version, member.features, member.address = arrival.version, arrival.features, arrival.address
  redis.call('SADD', key('lease', lease, 'members'), member.uid)
  member.inGrace = nil
  redis.call('ZREM', key('absences'), member.uid)
  store_facts(member, arrival.facts)
  -- An agent that sends none has none: it may have been downgraded.
  store_drifting_facts(member.uid, arrival.drifting and blob(arrival.drifting) or '{}')
  save_member(member, 'online')
  return { 'admitted', member.connection, member.id }
end

for _, departure in ipairs(input.departures) do
  redis.call('HDEL', key('lease', lease, 'evictions'), stream_name(departure.uid, departure.number))
  local member = load_member(departure.uid)
  if member and member.lease == lease and member.connection == departure.number then
    mark_away(member)
  end
end

local admissions = {}
for i, arrival in ipairs(input.arrivals) do
  admissions[i] = admit(arrival)
end

for _, update in ipairs(input.facts) do
  local member = load_member(update.uid)
  local subject = member and member.lease == lease and load_member(update.context or update.uid)
  -- A gateway may still have a connection to what is now an agent.
  if subject and update.context and not subject.context then
    subject = nil
  end
  if subject and update.failure then
    note_failure(subject.uid, update.failure)
  elseif subject then
    store_facts(subject, update.facts)
    if update.drifting or (update.context and update.facts) then
      store_drifting_facts(subject.uid, update.drifting and blob(update.drifting) or '{}')
    end
    if update.context then
      note_answer(subject.uid, update.facts ~= nil)
    end
  end
end

-- A publisher that died is noticed only once the mesh is up, which may be long after it last heard from its agents.
local silent_since = {}
local overdue = redis.call('ZRANGEBYSCORE', key('leases'), 1, now - LEASE_MS, 'WITHSCORES', 'LIMIT', 0, 10)
for i = 1, #overdue, 2 do
  silent_since[overdue[i]] = wall - (now - overdue[i + 1])
end

reap_leases(uptime_ms, function(uid, dead)
  local member = load_member(uid)
  if member and member.lease == dead then
    member.lastSeen = silent_since[dead] and { at = silent_since[dead], connection = member.connection }
    mark_away(member)
  end
end, function(dead)
  redis.call('DEL', key('lease', dead, 'evictions'))
  redis.call('HDEL', key('lease-sequences'), dead)
  redis.call('HDEL', key('publisher-addresses'), dead)
end)
end_graces()

return { admissions, redis.call('HGETALL', key('lease', lease, 'evictions')) }
