-- Stores an execution. Safe to repeat.
--
-- input    id; starter: a uid; hold, if it has files; notices; limit
-- blobs    1: its record; 2: its plan; 3: its secrets, encrypted
-- returns  the record of the execution that has this id, whether it is this one or an earlier
--
-- execution:ID           hash: `record` and `plan` (see record.ts), `secrets`, `hold`, and `revision`, which grows with
--                        each write
-- execution:ID:log       list: each entry is some Changes, as JSON
-- execution:ID:outputs   list: each entry is some OutputChanges, encrypted
-- executions             sorted set: id -> its number, which grows with each
-- executions:open        the same, for those that have not ended
-- executions:of:UID      the same, for those that one token or person started
-- execution-ids          sorted set, in the order of its members: the ids

-- @include ./work.lua
-- @include ./outbox.lua

local execution = key('execution', input.id)
local existing = redis.call('HGET', execution, 'record')
if existing then
  return existing
end
local number = redis.call('INCRBY', key('execution-count'), 1)
redis.call('HSET', execution, 'record', blob(1), 'plan', blob(2), 'secrets', blob(3), 'revision', 1)
for _, index in ipairs({ key('executions'), key('executions', 'open'), key('executions', 'of', input.starter) }) do
  redis.call('ZADD', index, number, input.id)
end
redis.call('ZADD', key('execution-ids'), 0, input.id)
replace_hold(execution, input.hold)
for _, notice in ipairs(input.notices) do
  notify(notice, input.limit)
end
enqueue('execution', input.id)
return blob(1)
