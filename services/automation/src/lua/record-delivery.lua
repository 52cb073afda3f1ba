-- Records an attempt to send a message.
--
-- input    name; message: as it is stored, or none for a test; outcome: see Delivery in notification-store.ts;
--          error and retryAt, for a failure

-- @include ./work.lua

if redis.call('HEXISTS', key('notifications'), input.name) == 0 then
  return
end
local status, outbox = key('notification', input.name), key('outbox', input.name)
local was_waiting = input.message and input.outcome ~= 'failed' and redis.call('LREM', outbox, 1, input.message) == 1
if input.outcome == 'delivered' then
  redis.call('HSET', status, 'deliveredAt', wall)
  if redis.call('HDEL', status, 'failures', 'error', 'retryAt') > 0 and not input.message then
    enqueue('notification', input.name)
  end
elseif input.outcome == 'dropped' then
  redis.call('HINCRBY', status, 'dropped', was_waiting and 1 or 0)
else
  redis.call('HINCRBY', status, 'failures', 1)
  redis.call('HSET', status, 'error', input.error, 'retryAt', input.retryAt)
  if was_waiting then
    redis.call('RPUSH', outbox, input.message)
  end
end
