-- Deletes sessions and links that have had their time.
--
-- returns  1 if there may be more

-- @include ./sessions.lua

local due = redis.call('ZRANGEBYSCORE', key('session-deadlines'), '-inf', now, 'LIMIT', 0, 1000)
for _, hash in ipairs(due) do
  delete_session(hash)
end
return #due == 1000 and 1 or 0
