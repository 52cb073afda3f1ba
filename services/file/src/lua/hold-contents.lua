-- Keeps contents for a runbook, an execution or a schedule. Safe to repeat.
--
-- input    id; hashes
--
-- hold:ID   set: the contents that it keeps. Each counts once in `holds` (see grant.lua)

for _, hash in ipairs(input.hashes) do
  redis.call('HINCRBY', key('holds'), hash, redis.call('SADD', key('hold', input.id), hash))
end
