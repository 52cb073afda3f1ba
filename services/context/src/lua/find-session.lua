-- input    hash: the SHA-256 of a secret; or uid and id
-- returns  the session if it works, or nil

-- @include ./sessions.lua

local function with_id(uid, id)
  for _, hash in ipairs(redis.call('ZRANGE', key('sessions-of', uid), 0, -1)) do
    local session = read_session(hash)
    if session and session.id == id then
      return session
    end
  end
end

local session
if input.hash then
  session = read_session(input.hash)
else
  session = with_id(input.uid, input.id)
end
return session_works(session) and not session.isLink and cjson.encode(session)
