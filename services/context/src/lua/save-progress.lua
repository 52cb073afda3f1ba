-- Stores a change of a reactor's progress. Safe to repeat.
--
-- input    name, holder, entries and finalizers, as in SaveProgressRequest
-- returns  the uids of the members that are now gone
-- refuses  ABORTED if another copy has taken over
-- emits    finalizers, removed

-- @include ./reactors.lua

if (load_reactor(input.name) or {}).holder ~= input.holder then
  return refuse('ABORTED', 'another copy of the reactor ' .. input.name .. ' has taken over')
end

local progress = key('reactor', input.name, 'progress')
for name, value in pairs(input.entries) do
  if value == '' then
    redis.call('HDEL', progress, name)
  else
    redis.call('HSET', progress, name, value)
  end
end

local removed = {}
for uid, wanted in pairs(input.finalizers) do
  if set_finalizer(input.name, uid, wanted) then table.insert(removed, uid) end
end
return removed
