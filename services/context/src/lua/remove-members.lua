-- Removes members for good, and has their streams ended.
--
-- input    uids
-- returns  the ids of those that existed
-- emits    removed

local removed = {}
for _, uid in ipairs(input.uids) do
  local member = load_member(uid)
  if member then
    redis.call('HDEL', key('members'), uid)
    redis.call('HDEL', key('facts'), uid)
    redis.call('HDEL', key('ids'), member.id)
    evict(member, 'removed')
    record_change('removed', 'uid', uid, 'member', cjson.encode(member))
    table.insert(removed, member.id)
  end
end
return removed
