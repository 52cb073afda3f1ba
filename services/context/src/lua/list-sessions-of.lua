-- input    uid
-- returns  the sessions of that person or token that work

-- @include ./sessions.lua

local found = {}
for _, hash in ipairs(redis.call('ZRANGE', key('sessions-of', input.uid), 0, -1)) do
  local session = read_session(hash)
  if session_works(session) and not session.isLink then
    table.insert(found, cjson.encode(session))
  end
end
return found
