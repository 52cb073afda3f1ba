-- input    index: "open" or "recorded"; after: a position, or ""; count
-- returns  the tunnels after that position, newest first

-- @include ./tunnels.lua

local index = key('tunnels', input.index)
local found = {}
for i, position in ipairs(redis.call('ZRANGEBYLEX', index, '(' .. input.after, '+', 'LIMIT', 0, input.count)) do
  found[i] = describe_tunnel(load_tunnel(position:sub(14)))
end
return found
