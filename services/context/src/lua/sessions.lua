-- Sessions, and the links that become sessions. Only the hash of a secret is ever stored.
--
-- sessions            hash: SHA-256 of the secret -> StoredSession in session-store.ts, as JSON
-- sessions-of:UID     sorted set: those hashes of one person or token -> when each was stored
-- session-deadlines   sorted set: all those hashes -> when each ends
--
-- A session names the token or the session that it came from by that one's hash, and works only while that one does.
-- So nothing that revokes a token has to know of sessions.

-- @include ./tokens.lua

local function read_session(hash)
  return read_json(key('sessions'), hash)
end

-- The token or the session that it came from. Nil if that is gone, or if it came from neither.
local function source_of(session)
  if session.tokenHash then
    return read_json(key('tokens'), session.tokenHash)
  end
  return session.parentHash and read_session(session.parentHash)
end

local function session_works(session)
  if not session or is_expired(session) then
    return false
  end
  local source = source_of(session)
  if source then
    return not is_expired(source)
  end
  return not session.tokenHash and not session.parentHash
end

local function delete_session(hash)
  local session = read_session(hash)
  redis.call('HDEL', key('sessions'), hash)
  redis.call('ZREM', key('session-deadlines'), hash)
  if session then
    redis.call('ZREM', key('sessions-of', session.uid), hash)
  end
end

-- The one of a holder's that is least missed: a dead session or an unused link, or else the oldest but `kept`.
local function least_missed(hashes, kept)
  for _, hash in ipairs(hashes) do
    local session = read_session(hash)
    if not session_works(session) or session.isLink then
      return hash
    end
  end
  return hashes[1] ~= kept and hashes[1] or hashes[2]
end

-- The session ends after ttl_ms, or with its source if that is sooner. At the limit, another of its holder's ends.
local function add_session(session, ttl_ms, limit)
  local source = source_of(session)
  session.createdAt = wall
  session.expiresAt = math.min(wall + ttl_ms, source and source.expiresAt or math.huge)
  session.deadline = now + session.expiresAt - wall
  local own = key('sessions-of', session.uid)
  if redis.call('ZCARD', own) >= limit then
    delete_session(least_missed(redis.call('ZRANGE', own, 0, -1), session.parentHash))
  end
  write_json(key('sessions'), session.hash, session)
  redis.call('ZADD', own, now, session.hash)
  redis.call('ZADD', key('session-deadlines'), session.deadline, session.hash)
  return cjson.encode(session)
end
