-- input    name
-- returns  1, or 0 if there is no such notification

-- @include ./work.lua

redis.call('UNLINK', key('notification', input.name), key('outbox', input.name))
enqueue('presence', 'members')
return redis.call('HDEL', key('notifications'), input.name)
