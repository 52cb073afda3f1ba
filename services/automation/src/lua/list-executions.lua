-- Reads the records of executions.
--
-- input    prefix: of their ids; or index, the name of a sorted set, and before, a number or "". Also count
-- returns  { { number, record }... }. From an index, they are newest first

local PAGE_BYTES = 512 * 1024

local ids
if input.prefix then
  ids = redis.call('ZRANGEBYLEX', key('execution-ids'), '[' .. input.prefix, '(' .. input.prefix .. 'g', 'LIMIT', 0, input.count)
else
  local before = input.before == '' and '+inf' or '(' .. input.before
  ids = redis.call('ZREVRANGEBYSCORE', key(input.index), before, 0, 'LIMIT', 0, input.count + 1)
end
local found, bytes = {}, 0
for i, id in ipairs(ids) do
  -- A last entry without a record says that there are more.
  if i > input.count or bytes > PAGE_BYTES then
    table.insert(found, { '' })
    break
  end
  found[i] = { redis.call('ZSCORE', key('executions'), id), redis.call('HGET', key('execution', id), 'record') }
  bytes = bytes + #found[i][2]
end
return found
