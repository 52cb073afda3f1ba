-- Makes a context a member. Safe to repeat.
--
-- input    member
-- refuses  ALREADY_EXISTS if the id is something else's
-- emits    joined

-- @include ./members.lua

local member = input.member
local holder = redis.call('HGET', key('ids'), member.id)
if not holder then
  member.joinedAt = wall
  redis.call('HSET', key('ids'), member.id, member.uid)
  save_member(member, 'joined')
elseif (load_member(holder).context or {}).digest ~= member.context.digest then
  return refuse('ALREADY_EXISTS', 'another member already has the id ' .. member.id .. ': remove it first, or choose another')
end
