-- input    id; revision: the one that the caller has read; starter: a uid
-- returns  1, or 0 if the revision is out of date

-- @include ./work.lua

local execution = key('execution', input.id)
if tonumber(redis.call('HGET', execution, 'revision')) ~= input.revision then
  return 0
end
replace_hold(execution, nil)
for _, index in ipairs({ key('executions'), key('executions', 'of', input.starter), key('execution-ids') }) do
  redis.call('ZREM', index, input.id)
end
redis.call('UNLINK', execution, key('execution', input.id, 'log'), key('execution', input.id, 'outputs'))
wake('execution:' .. input.id)
return 1
