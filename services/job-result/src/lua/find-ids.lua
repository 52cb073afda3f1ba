-- input    prefix: some hex digits; count
-- returns  at most `count` ids that begin with them

-- @include ./indexes.lua

local ids = {}
local lowest, highest = id_score(input.prefix, '0'), id_score(input.prefix, 'f')
for _, id in ipairs(redis.call('ZRANGEBYSCORE', key('ids'), lowest, highest, 'LIMIT', 0, input.count)) do
  if id:sub(1, #input.prefix) == input.prefix then
    table.insert(ids, id)
  end
end
return ids
