-- input    retentionMs
-- returns  1 if there may be more to delete

local BATCH = 1000
local old = redis.call('XRANGE', key('audit'), '-', string.format('%d', math.max(0, now - input.retentionMs)), 'COUNT', BATCH)
for _, entry in ipairs(old) do
  redis.call('XDEL', key('audit'), entry[1])
end
return #old == BATCH and 1 or 0
