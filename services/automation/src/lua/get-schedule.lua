-- input    name; count and before, a time or "", for a page of its ledger
-- returns  nil, or { revision, record, action, entries, newest first }

local found = redis.call('HMGET', key('schedule', input.name), 'revision', 'record', 'action')
if not found[1] then
  return nil
end
local before = input.before == '' and '+inf' or '(' .. input.before
local ledger = key('schedule', input.name, 'ledger')
return { tonumber(found[1]), found[2], found[3], redis.call('ZREVRANGEBYSCORE', ledger, before, 0, 'LIMIT', 0, input.count) }
