-- input    cursor: "0" for the first page
-- returns  { the next cursor, or "0" after the last page, { those of its sessions and links that work } }

-- @include ./sessions.lua

local page = redis.call('HSCAN', key('sessions'), input.cursor, 'COUNT', 1000)
local found = {}
for i = 2, #page[2], 2 do
  if session_works(cjson.decode(page[2][i])) then
    table.insert(found, page[2][i])
  end
end
return { page[1], found }
