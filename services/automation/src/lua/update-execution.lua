-- Stores an execution's next state, and the messages that tell of it. See create-execution.lua for the keys.
--
-- input    id; revision: the one that the caller has read; log and outputs: the numbers of the blobs to append;
--          isOpen; isForGood: it can never run again; isByDriver; notices; limit
-- blobs    1: its record
-- returns  1, or 0 if the revision is out of date
-- emits    a wake-up for its watchers, and for its driver

-- @include ./work.lua
-- @include ./outbox.lua

local execution = key('execution', input.id)
if tonumber(redis.call('HGET', execution, 'revision')) ~= input.revision then
  return 0
end
redis.call('HSET', execution, 'record', blob(1), 'revision', input.revision + 1)
for _, list in ipairs({ 'log', 'outputs' }) do
  for _, number in ipairs(input[list]) do
    redis.call('RPUSH', key('execution', input.id, list), blob(number))
  end
end
if input.isOpen then
  redis.call('ZADD', key('executions', 'open'), 'NX', redis.call('ZSCORE', key('executions'), input.id), input.id)
else
  redis.call('ZREM', key('executions', 'open'), input.id)
end
if input.isForGood then
  redis.call('HDEL', execution, 'secrets')
  redis.call('UNLINK', key('execution', input.id, 'outputs'))
  replace_hold(execution, nil)
end
for _, notice in ipairs(input.notices) do
  notify(notice, input.limit)
end
wake('execution:' .. input.id)
if not input.isByDriver then
  enqueue('execution', input.id)
end
return 1
