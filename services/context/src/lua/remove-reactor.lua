-- Deletes a reactor's progress, and releases its finalizers.
--
-- input    name
-- returns  the uids of the members that are now gone
-- refuses  NOT_FOUND; FAILED_PRECONDITION while it is running
-- emits    finalizers, removed

-- @include ./reactors.lua

local name = input.name
local reactor = load_reactor(name)
if not reactor then
  return refuse('NOT_FOUND', 'there is no reactor named ' .. name)
elseif reactor.heldUntil > now then
  return refuse('FAILED_PRECONDITION', 'the reactor ' .. name .. ' is running at ' .. reactor.address .. ': stop it first')
end

redis.call('HDEL', key('reactors'), name)
redis.call('UNLINK', key('reactor', name, 'progress'))
local removed = {}
for _, uid in ipairs(redis.call('SMEMBERS', key('reactor', name, 'finalizers'))) do
  if set_finalizer(name, uid, false) then table.insert(removed, uid) end
end
return removed
