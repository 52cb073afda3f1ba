-- input    name
-- returns  { the last version that the name has had, its record, its source, its files }. The last three are nil if
--          there is no such runbook

local found = redis.call('HMGET', key('runbook', input.name), 'record', 'source', 'files')
return { tonumber(redis.call('HGET', key('runbook-versions'), input.name)) or 0, found[1], found[2], found[3] }
