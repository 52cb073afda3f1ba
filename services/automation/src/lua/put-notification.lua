-- Stores a notification. The messages that wait for one of that name are tried again at once.
--
-- input    name; record, as JSON; limit
-- refuses  RESOURCE_EXHAUSTED

-- @include ./work.lua

local all = key('notifications')
if redis.call('HLEN', all) >= input.limit and redis.call('HEXISTS', all, input.name) == 0 then
  return refuse('RESOURCE_EXHAUSTED', 'the mesh has ' .. input.limit .. ' notifications, which is the limit')
end
redis.call('HSET', all, input.name, input.record)
redis.call('HDEL', key('notification', input.name), 'retryAt', 'failures', 'error')
enqueue('notification', input.name)
enqueue('presence', 'members')
