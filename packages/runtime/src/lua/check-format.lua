-- Reads the format version of a service's keys, and stamps a store that has none.
--
-- input    format: the version that this release writes
-- returns  the stored version

local found = redis.call('GET', key('format'))
if not found then
  redis.call('SET', key('format'), input.format)
end
return found or tostring(input.format)
