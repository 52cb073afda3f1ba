-- Stores a schedule's next state, its new entries, and the messages that tell of them.
--
-- input    name; revision: the one that the caller has read, or 0 for a new schedule; record, as JSON; action and
--          hold, if they change; owner, if it depends on one; entries: { time, JSON }...; missed: how many of those
--          are; notices; isByDriver; limits
-- returns  the new revision, or 0 if the caller's is out of date
-- refuses  RESOURCE_EXHAUSTED
-- emits    a wake-up for whoever waits for an entry

-- @include ./work.lua
-- @include ./outbox.lua
-- @include ./schedules.lua

local schedule, ledger = key('schedule', input.name), key('schedule', input.name, 'ledger')
if not is_current(input.name, input.revision) then
  return 0
elseif input.revision == 0 and redis.call('ZCARD', key('schedules')) >= input.limits.schedules then
  return refuse('RESOURCE_EXHAUSTED', 'the mesh has ' .. input.limits.schedules .. ' schedules, which is the limit')
end

-- One count serves all, so that a schedule which is removed and added again repeats no revision.
local revision = redis.call('INCRBY', key('schedule-revision'), 1)
redis.call('HSET', schedule, 'record', input.record, 'revision', revision)
if input.action then
  redis.call('HSET', schedule, 'action', input.action)
  redis.call('ZADD', key('schedules'), 0, input.name)
  replace_hold(schedule, input.hold)
end
replace_owner(input.name, input.owner)

for _, entry in ipairs(input.entries) do
  redis.call('ZREMRANGEBYSCORE', ledger, entry[1], entry[1])
  redis.call('ZADD', ledger, entry[1], entry[2])
end
if #input.entries > 0 then
  redis.call('ZREMRANGEBYRANK', ledger, 0, -input.limits.entries - 1)
end
if input.missed > 0 then
  add_to_digest('missed', input.name, input.missed)
end
for _, notice in ipairs(input.notices) do
  notify(notice, input.limits.messages)
end
wake('schedule:' .. input.name)
if not input.isByDriver then
  enqueue('schedule', input.name)
end
return revision
