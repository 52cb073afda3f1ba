-- Reads an execution, and a page of each of its lists.
--
-- input    id; withPlan; log and outputs: how many entries of each the caller has, if it wants more
-- returns  nil, or { revision, record, plan, secrets, log entries, output entries, 1 if a list has more }

local PAGE_BYTES = 256 * 1024

local execution = key('execution', input.id)
local found = redis.call('HMGET', execution, 'revision', 'record')
if not found[1] then
  return nil
end
local fixed = input.withPlan and redis.call('HMGET', execution, 'plan', 'secrets') or { false, false }

local has_more = 0
local function page_of(name)
  local list, page, bytes = key('execution', input.id, name), {}, 0
  local length = input[name] and redis.call('LLEN', list) or 0
  while input[name] and input[name] + #page < length and bytes < PAGE_BYTES do
    local from = input[name] + #page
    for _, entry in ipairs(redis.call('LRANGE', list, from, from + 15)) do
      if bytes < PAGE_BYTES then
        table.insert(page, entry)
        bytes = bytes + #entry
      end
    end
  end
  if input[name] and input[name] + #page < length then
    has_more = 1
  end
  return page
end

local log, outputs = page_of('log'), page_of('outputs')
return { tonumber(found[1]), found[2], fixed[1], fixed[2], log, outputs, has_more }
