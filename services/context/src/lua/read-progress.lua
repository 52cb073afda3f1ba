-- input    name; key, for one entry; cursor: "0" for the first page
-- returns  { the next cursor, or "0" after the last page, { key, value, key, value... } }

local progress = key('reactor', input.name, 'progress')
if input.key == '' then
  return redis.call('HSCAN', progress, input.cursor, 'COUNT', 50)
end
local value = redis.call('HGET', progress, input.key)
return { '0', value and { input.key, value } or {} }
