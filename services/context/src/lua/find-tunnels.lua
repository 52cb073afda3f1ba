-- input    prefix, count
-- returns  the tunnels whose ids begin so

-- @include ./tunnels.lua

local first, last = '[' .. input.prefix, '(' .. input.prefix .. 'g'
local found = {}
for i, id in ipairs(redis.call('ZRANGEBYLEX', key('tunnel-ids'), first, last, 'LIMIT', 0, input.count)) do
  found[i] = describe_tunnel(load_tunnel(id))
end
return found
