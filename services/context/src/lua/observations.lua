-- What is known of members that changes too often for the log of changes. A replica of the first release neither reads
-- nor writes these keys.
--
-- drifting-facts   hash: uid -> its facts that change all the time, as JSON
-- reachability     hash: a context's uid -> when it last answered and why it last failed to open, as JSON
--                  (Reachability in member-store.ts)
-- observed         sorted set: uid -> the serial number of its latest change in those two. Readers follow this.

-- Serial numbers are taken from the clock, so that they still grow after Redis has lost a write.
local function mark_observed(uid)
  local latest = tonumber(redis.call('ZRANGE', key('observed'), -1, -1, 'WITHSCORES')[2]) or 0
  redis.call('ZADD', key('observed'), string.format('%.0f', math.max(latest + 1, now * 1000)), uid)
end

local function store_drifting_facts(uid, json)
  redis.call('HSET', key('drifting-facts'), uid, json)
  mark_observed(uid)
end

-- Only an opening ends a failure. An answer on an old connection does not show that a new one can be made.
local function note_answer(uid, was_opened)
  local known = not was_opened and read_json(key('reachability'), uid) or {}
  known.seenAt = wall
  write_json(key('reachability'), uid, known)
  mark_observed(uid)
end

local function note_failure(uid, failure)
  local known = read_json(key('reachability'), uid) or {}
  known.failure = { reason = failure.reason, error = failure.error, at = wall }
  write_json(key('reachability'), uid, known)
  mark_observed(uid)
end

local function forget_observations(uid)
  redis.call('HDEL', key('drifting-facts'), uid)
  redis.call('HDEL', key('reachability'), uid)
  redis.call('ZREM', key('observed'), uid)
end

-- Returns { { uid, drifting facts, reachability }... } and the last one's serial number.
local function observations_after(serial, count)
  local flat = redis.call('ZRANGEBYSCORE', key('observed'), '(' .. serial, '+inf', 'WITHSCORES', 'LIMIT', 0, count)
  local rows = {}
  for i = 1, #flat, 2 do
    local uid = flat[i]
    table.insert(rows, { uid, redis.call('HGET', key('drifting-facts'), uid), redis.call('HGET', key('reachability'), uid) })
  end
  return rows, flat[#flat] or serial
end
