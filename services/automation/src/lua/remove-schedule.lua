-- input    name; revision: the one that the caller has read
-- returns  1, or 0 if the revision is out of date

-- @include ./work.lua
-- @include ./schedules.lua

if not is_current(input.name, input.revision) then
  return 0
end
local schedule = key('schedule', input.name)
replace_hold(schedule, nil)
replace_owner(input.name, nil)
redis.call('ZREM', key('schedules'), input.name)
redis.call('ZREM', key('due', 'schedule'), input.name)
redis.call('UNLINK', schedule, key('schedule', input.name, 'ledger'))
wake('schedule:' .. input.name)
return 1
