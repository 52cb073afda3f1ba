-- Reads every member, a page at a time.
--
-- input    cursor: "0" for the first page
-- returns  { the next cursor, or "0" after the last page, { { uid, member, facts }... } }

local cursor, flat = unpack(redis.call('HSCAN', key('members'), input.cursor, 'COUNT', 200))
local members = {}
for i = 1, #flat, 2 do
  table.insert(members, { flat[i], flat[i + 1], redis.call('HGET', key('facts'), flat[i]) })
end
return { cursor, members }
