-- Stores or removes a group.
--
-- input    name; target, unless the group is to be removed
-- emits    groups

-- @include @muster/runtime/lua/change-log.lua

if input.target then
  redis.call('HSET', key('groups'), input.name, input.target)
else
  redis.call('HDEL', key('groups'), input.name)
end
log_change('groups')
