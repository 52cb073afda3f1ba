-- input    retentionMs
-- returns  1 if there may be more to delete

local BATCH = 1000
-- The first release stored no `steady`. The age of its entries is counted from the time in their ids.
local function age_of(entry)
  return now - tonumber(entry[2][8] or entry[1]:match('%d+'))
end

local oldest = redis.call('XRANGE', key('audit'), '-', '+', 'COUNT', BATCH)
for _, entry in ipairs(oldest) do
  if age_of(entry) < input.retentionMs then
    return 0
  end
  redis.call('XDEL', key('audit'), entry[1])
end
return #oldest == BATCH and 1 or 0
