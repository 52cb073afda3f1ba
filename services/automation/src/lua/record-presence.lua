-- Adds a page of the members' log of changes to the digests.
--
-- input    from: the cursor before the page; cursor: the one after it, or "" to forget it; changes: { kind, id }...
-- returns  the stored cursor. Nothing is changed unless that was `from`
--
-- presence-cursor   how far the log has been read

-- @include ./outbox.lua

local stored = redis.call('GET', key('presence-cursor')) or ''
if stored ~= input.from then
  return stored
end
for _, change in ipairs(input.changes) do
  local kind, id = change[1], change[2]
  if kind == 'absent' then
    if redis.call('HDEL', key('digest', 'online'), id) == 1 then
      redis.call('SADD', key('reported-offline'), id)
    else
      add_to_digest('offline', id, 1)
    end
  else
    redis.call('HDEL', key('digest', 'offline'), id)
    if redis.call('SREM', key('reported-offline'), id) == 1 and kind == 'online' then
      add_to_digest('online', id, 1)
    end
  end
end
if input.cursor == '' then
  redis.call('UNLINK', key('presence-cursor'), key('reported-offline'))
elseif input.cursor ~= stored then
  redis.call('SET', key('presence-cursor'), input.cursor)
end
return input.cursor
