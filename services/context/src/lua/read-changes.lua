-- Says what has changed since a cursor, some hundreds of changes at a time.
--
-- input    cursor: the id of the last change that the reader has, or "" for none
--          serial: the serial number of the last observation that the reader has, or "0"
-- returns  { the new cursor, what to do next, the time, { { uid, member, facts }... }, groups,
--            { { uid, drifting facts, reachability }... }, the new serial number }
--          What to do next is "done", "more", or "reload" if the cursor is not in the log, because
--          it was trimmed or Redis lost it. Each member is as it is now, or nil if it is gone. Facts
--          and groups are nil unless they changed.

-- @include ./observations.lua

local PAGE = 200
local changes = input.cursor ~= '' and redis.call('XRANGE', key('changes'), input.cursor, '+', 'COUNT', PAGE) or {}
if not changes[1] or changes[1][1] ~= input.cursor then
  local last = redis.call('XREVRANGE', key('changes'), '+', '-', 'COUNT', 1)[1]
  return { last and last[1] or '', 'reload', now, {}, redis.call('HGETALL', key('groups')), {}, '0' }
end

local members, groups = {}, false
for i = 2, #changes do
  local kind, uid = changes[i][2][2], changes[i][2][4]
  if kind == 'groups' then
    groups = groups or redis.call('HGETALL', key('groups'))
  elseif uid then
    local facts = kind == 'facts' and redis.call('HGET', key('facts'), uid)
    table.insert(members, { uid, redis.call('HGET', key('members'), uid), facts })
  end
end

-- Observations wait until the reader has every member that they can be about.
local observations, serial = {}, input.serial
if #changes < PAGE then
  observations, serial = observations_after(serial, PAGE)
end
local has_more = #changes == PAGE or #observations == PAGE
return { changes[#changes][1], has_more and 'more' or 'done', now, members, groups, observations, serial }
