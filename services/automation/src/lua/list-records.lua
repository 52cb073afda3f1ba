-- Lists the records of runbooks or schedules, by name.
--
-- input    kind: "runbook" or "schedule"; prefix; after: the last name of the page before, or ""; count
-- returns  { the records, 1 if there may be more }

local PAGE_BYTES = 256 * 1024

local from = input.after ~= '' and '(' .. input.after or '[' .. input.prefix
local names = redis.call('ZRANGEBYLEX', key(input.kind .. 's'), from, '(' .. input.prefix .. '\255', 'LIMIT', 0, input.count + 1)
local records, bytes = {}, 0
for i, name in ipairs(names) do
  if i > input.count or bytes > PAGE_BYTES then
    return { records, 1 }
  end
  records[i] = redis.call('HGET', key(input.kind, name), 'record')
  bytes = bytes + #records[i]
end
return { records, 0 }
