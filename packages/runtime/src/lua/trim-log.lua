-- Drops the oldest entries of a log that is over its size, a twentieth of them at most. The newest stays.
--
-- input    log, maxBytes, memoryShare and shareWhenFullOnly, as in LogLimit
-- returns  { how many entries it dropped, the log's size in bytes before that, the limit }

-- Redis itself needs half of this. A lower `maxmemory` is a slip, such as "4" for "4gb", and must erase no log.
local LEAST_MAXMEMORY = 2 * 1024 * 1024
local NEARLY_FULL = 0.9

-- A hosted Redis may have no INFO.
local info = input.memoryShare and redis.pcall('INFO', 'memory')
local function memory(name)
  return type(info) == 'string' and tonumber(info:match('\n' .. name .. ':(%d+)')) or 0
end

local log, limit, maxmemory = key(input.log), input.maxBytes, memory('maxmemory')
local has_room = memory('used_memory') < NEARLY_FULL * maxmemory
if maxmemory >= LEAST_MAXMEMORY and not (input.shareWhenFullOnly and has_room) then
  limit = math.min(limit, maxmemory * input.memoryShare)
end

local bytes = redis.call('MEMORY', 'USAGE', log, 'SAMPLES', 0) or 0
local length = redis.call('XLEN', log)
if bytes <= limit or length <= 1 then
  return { 0, bytes, limit }
end
local excess = math.ceil(length * math.min(0.05, 1 - limit / bytes))
return { redis.call('XTRIM', log, 'MAXLEN', math.max(1, length - excess)), bytes, limit }
